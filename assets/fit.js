// Fits each figure to its element. A figure brings layouts for several widths in layout.meta.fits;
// this picks the widest that has room, and gives what is left over to the panels.
"use strict";

(() => {
  const react = Plotly.react;
  const drawn = new WeakMap(); // Each element's figure, and the room that it was fitted to.
  const LEAST_SCALE = 0.6; // Any smaller, and the labels cannot be read.

  // An element with data-fill has its height from the page. Any other takes the figure's.
  const roomOf = (plot) => [plot.clientWidth, "fill" in plot.dataset ? plot.clientHeight : 0];

  // Maps a share of the old length to one of the new, where only the `spans` have grown.
  function stretch(spans, from, to) {
    const distinct = [...new Map(spans).entries()];
    const covered = (at) => distinct.reduce((sum, [start, end]) => sum + Math.min(Math.max(at - start, 0), end - start), 0);
    return (at) => Math.min((at * from + ((to - from) * covered(at)) / covered(1)) / to, 1);
  }

  function fitFor(figure, roomAcross) {
    const fits = figure.layout.meta.fits;
    return JSON.parse((fits.findLast(([width]) => width <= roomAcross) ?? fits[0])[1]);
  }

  function fitted(figure, fit, [roomAcross, roomDown]) {
    const width = fit.capped ? fit.width : Math.max(fit.width, roomAcross);
    const height = Math.max(fit.height, Math.min(roomDown, 2 * fit.height));
    const parts = Object.entries(fit.layout);
    const domains = (letter) => parts.filter(([name]) => name.startsWith(`${letter}axis`)).map(([, axis]) => axis.domain);
    const move = { x: stretch(domains("x"), fit.width, width), y: stretch(domains("y"), fit.height, height) };
    const layout = { ...figure.layout, width, height, autosize: false };
    for (const [name, part] of parts) {
      if (part.domain) part.domain = part.domain.map(move[name[0]]);
      if (name.startsWith("legend")) Object.assign(part, { x: (part.x * fit.width) / width, y: move.y(part.y) });
      if (part.colorbar) {
        const { x, y, len } = part.colorbar;
        Object.assign(part.colorbar, { x: move.x(x), y: move.y(y), len: move.y(y) - move.y(y - len) });
      }
      if (name !== "annotations") layout[name] = { ...layout[name], ...part };
      else layout[name] = part.map((text) => (text.xref === "paper" ? { ...text, x: move.x(text.x), y: move.y(text.y) } : text));
    }
    return { ...figure, layout, data: figure.data.map((trace, at) => ({ ...trace, ...fit.traces[at] })) };
  }

  // In a frame, a chart that is cut off can look whole. So an element with data-shrink is scaled
  // down to fit, or marked as one that scrolls. This gives the room in the figure's own pixels.
  function shrink(plot, fit) {
    const across = plot.clientWidth / fit.width;
    const scrolls = across < LEAST_SCALE;
    plot.classList.toggle("scrolls", scrolls);
    let down = 1;
    if ("fill" in plot.dataset) {
      const inSight = innerHeight - plot.offsetTop;
      if (!scrolls && inSight >= LEAST_SCALE * fit.height) down = Math.min(inSight / fit.height, 1);
      // Narrowing never shortens it, or the page's scroll bar could come and go for ever.
      plot.style.minHeight = `${down * fit.height}px`;
    } else plot.style.height = scrolls ? "" : `${fit.height}px`;
    const scale = scrolls ? 1 : Math.min(across, down);
    plot.classList.toggle("shrunk", scale < 1);
    // On the element itself, where plotly.js allows for it in finding what is pointed at.
    plot.style.transform = scale < 1 ? `scale(${scale})` : "";
    return [plot.clientWidth, scrolls ? roomOf(plot)[1] : plot.clientHeight].map((length) => Math.round(length / scale));
  }

  const stateOf = (plot) => String([roomOf(plot), "fill" in plot.dataset && innerHeight]);

  function draw(plot, figure) {
    const fit = fitFor(figure, plot.clientWidth);
    if ("fill" in plot.dataset) plot.style.minHeight = `${fit.height}px`;
    const room = "shrink" in plot.dataset && plot.clientWidth ? shrink(plot, fit) : roomOf(plot);
    const sized = fitted(figure, fit, room);
    drawn.set(plot, { figure, state: stateOf(plot) });
    plot.style.overflowX = room[0] && sized.layout.width > room[0] ? "auto" : "";
    // Left with the last drawing's size, plotly.js draws each legend and colour bar twice.
    delete plot._fullLayout?._size;
    return react(plot, sized);
  }

  function refit(plot) {
    const last = drawn.get(plot);
    if (last && plot.data && plot.clientWidth && last.state !== stateOf(plot)) draw(plot, last.figure);
  }

  // A frame's height can change while the element's does not.
  addEventListener("resize", () => document.querySelectorAll("[data-fill]").forEach(refit));

  const watcher = new ResizeObserver((changes) => {
    for (const { target: plot } of changes) {
      if (!plot.isConnected) watcher.unobserve(plot);
      // Drawing inside the observer would resize what it observes, which browsers report as an error.
      requestAnimationFrame(() => refit(plot));
    }
  });

  // dcc.Graph calls Plotly.react itself, so this is the one place that every chart passes through.
  Plotly.react = (plot, figure, ...others) => {
    if (!figure?.layout?.meta?.fits) {
      drawn.delete(plot);
      return react(plot, figure, ...others);
    }
    watcher.observe(plot);
    return draw(plot, figure);
  };
})();
