// Draws the charts that came with the page, and follows the data. It never touches the history.
"use strict";

(() => {
  const PAUSE_MS = 3000;
  const live = () => document.getElementById("live");
  const warningsOf = (page) => [...page.querySelectorAll(".warning")].map((warning) => warning.textContent);

  function draw() {
    for (const plot of live().querySelectorAll(".plot")) {
      plot.figures ??= JSON.parse(plot.querySelector("script").textContent);
      plot.style.minHeight = ""; // It held the chart's place until now.
      Plotly.react(plot, structuredClone(plot.figures[layerscope.theme()]));
    }
  }

  // Asks for the page again, and shows it if it has changed and `mayShow` still agrees by then.
  async function refresh(mayShow = () => true) {
    const response = await fetch(location.pathname + location.search, { headers: { "X-Layerscope-Tag": live().dataset.tag } });
    if (response.status === 204) return;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    if (!fresh) throw new Error("The server did not send the page again.");
    // An error has no tag, so it is sent each time. Shown again, it would be read aloud again.
    if (!mayShow() || fresh.isEqualNode(live())) return;
    // A lone chart's warnings are at the top, where a reader who has scrolled would miss a new one.
    const known = warningsOf(live());
    const mustWarn = fresh.matches(".filling") && warningsOf(fresh).some((text) => !known.includes(text));
    const place = mustWarn ? [0, 0] : [scrollX, scrollY];
    for (const plot of live().querySelectorAll(".plot")) Plotly.purge(plot);
    live().replaceWith(fresh);
    draw();
    scrollTo(...place);
    document.dispatchEvent(new Event("refreshed"));
  }

  async function follow() {
    const isIdle = () => !document.querySelector("dialog[open]");
    if (!document.hidden && isIdle()) {
      try {
        await refresh(isIdle);
        layerscope.status("");
      } catch {
        layerscope.status("This may be out of date: the server did not send it again.");
      }
    }
    setTimeout(follow, PAUSE_MS);
  }

  layerscope.refresh = () => refresh();
  draw();
  document.addEventListener("themechange", draw);
  setTimeout(follow, PAUSE_MS);
})();
