// Pointing at the explorer's charts: clicks, drags, and lighting one series in all of them.
"use strict";

(() => {
  const DOUBLE_CLICK_MS = 350;
  const bound = new WeakSet();
  const kindOf = (plot) => plot.closest(".dash-graph").id.replace("-graph", "");
  const axisOf = (plot, name) => plot?.layout?.meta?.axes?.[name] ?? {};
  let press = { timeStamp: -Infinity };
  let isDouble = false;
  let waiting = null;

  const keyOf = ({ data: { meta }, y, pointNumber }) => (meta?.keys ? meta.keys[meta.positions ? y : pointNumber] : meta?.key);

  // A click waits to see whether it is the first half of a double click.
  function pick(plot, point) {
    const at = point.data.meta?.positions?.[point.x] ?? point.customdata;
    if (isDouble || at === undefined) return;
    const key = [...keyOf(point), ...(point.data.meta?.points?.[point.pointNumber] ?? [])];
    const { column, values } = axisOf(plot, "xaxis");
    const marks = axisOf(document.querySelector("#charts > :is(.main, .alone) .js-plotly-plot"), "xaxis").column === "layer";
    const isRanked = key.some(([name]) => name === column);
    const standing = kindOf(plot) === "bar" && !isRanked ? plot.data.flatMap((trace) => trace.customdata ?? []) : [];
    const gesture = { action: "pick", key, column, at, value: values[at], marks, adds: press.shiftKey, standing: [...new Set(standing)] };
    // A dot's x is a measurement, so it is named by its own layer instead.
    if (kindOf(plot) === "scatter") gesture.column = "";
    waiting = setTimeout(() => layerscope.send(gesture), press.timeStamp + DOUBLE_CLICK_MS - performance.now());
  }

  // plotly.js reports a drag end by end, and its reset button as a whole range.
  function zoom(plot, changes) {
    const [kind, keys] = [kindOf(plot), Object.keys(changes)];
    if (keys.some((key) => /\.(auto)?range$/.test(key))) return layerscope.send({ action: "unzoom", kind });
    const axes = {};
    for (const name of keys.filter((key) => key.includes(".range[")).map((key) => key.split(".")[0])) {
      const { range, type } = plot.layout[name];
      const { scale = type, linear_width } = axisOf(plot, name);
      const isOn = (trace) => trace.type === "heatmap" && trace[`${name[0]}axis`] === name.replace("axis", "");
      const cells = plot.data.find(isOn)?.meta;
      axes[name[0]] ??= { range, scale, linear_width, cells: cells && (name[0] === "x" ? cells.positions : [...cells.keys.keys()]) };
    }
    if (Object.keys(axes).length) layerscope.send({ action: "zoom", kind, axes });
  }

  // Restyling would redraw each chart, so the drawn shapes are dimmed in place.
  function light(key) {
    const wanted = new Map(key ?? []);
    const isLit = (own) => own.every(([column, value]) => (wanted.get(column) ?? value) === value);
    for (const veil of document.querySelectorAll("#charts .veil")) veil.remove();
    for (const group of document.querySelectorAll("#charts > .card > .dash-graph .cartesianlayer :is(.trace, .hm)")) {
      const { meta, xaxis, yaxis } = group.__data__[0].trace;
      if (group.matches(".hm")) veilRows(group, meta.keys.map(isLit), xaxis, yaxis);
      else if (meta?.keys) for (const point of group.querySelectorAll(".point")) point.classList.toggle("dim", !isLit(meta.keys[point.__data__.i]));
      else group.classList.toggle("dim", Boolean(meta?.key) && !isLit(meta.key));
    }
  }

  function veilRows(group, lit, ...names) {
    const [x, y] = names.map((name) => group.closest(".js-plotly-plot")._fullLayout[name.replace(/^./, "$&axis")]);
    const rows = lit.map((isLit, row) => (isLit ? "" : `M0,${y.l2p(row - 0.5)}H${x._length}V${y.l2p(row + 0.5)}H0Z`)).join("");
    if (!rows) return;
    const veil = group.appendChild(document.createElementNS(group.namespaceURI, "path"));
    veil.setAttribute("class", "veil");
    veil.setAttribute("d", rows);
  }

  document.addEventListener("pointerover", ({ target }) => {
    const plot = target.closest?.("#charts > .card > .dash-graph .js-plotly-plot");
    if (!plot?.on || bound.has(plot)) return;
    bound.add(plot);
    plot.on("plotly_click", ({ points }) => pick(plot, points[0]));
    plot.on("plotly_relayout", (changes) => zoom(plot, changes));
    plot.on("plotly_hover", ({ points }) => light(keyOf(points[0])));
    plot.on("plotly_unhover", () => light());
    plot.on("plotly_beforeplot", () => light());
  });

  document.addEventListener(
    "pointerdown",
    (event) => {
      const isNear = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < 6;
      isDouble = isNear && event.timeStamp - press.timeStamp < DOUBLE_CLICK_MS;
      press = event;
      const plot = event.target.closest(".draglayer")?.closest(".js-plotly-plot");
      if (!isDouble || !bound.has(plot)) return;
      clearTimeout(waiting);
      layerscope.send({ action: "unzoom", kind: kindOf(plot) });
    },
    true,
  );
})();
