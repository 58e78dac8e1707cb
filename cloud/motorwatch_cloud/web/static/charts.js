// Draws the charts of a page. A figure may name a module of this folder in `layout.meta.module`, whose
// `beforeDraw(figure, element)` and `afterDraw(element)` then add what only that kind of chart does.
import { pause } from "./elements.js";

const RETRY_MS = 4000;
let plotly; // It is large, so only a page with a chart loads it, and its forms work meanwhile.
const drawn = new WeakMap(); // This has the figure that each chart shows.

// The link may drop meanwhile, or a proxy may answer. The charts then come once it is back.
async function loadPlotly() {
  const src = new URL("plotly.min.js", import.meta.url);
  for (;;) {
    await new Promise((ended) => document.head.append(Object.assign(document.createElement("script"), { src, onload: ended, onerror: ended })));
    if (window.Plotly) return;
    await pause(RETRY_MS);
  }
}

// A chart is drawn in place, and only if its figure has changed, unless it is to be drawn `again`.
export async function draw(element, again = false) {
  await (plotly ??= loadPlotly());
  const source = element.dataset.figure;
  if (drawn.get(element) === source && !again) return;
  drawn.set(element, source);
  const { data, layout } = JSON.parse(source);
  const module = layout.meta?.module && (await import(`./${layout.meta.module}.js`));
  if (!element.isConnected || element.dataset.figure !== source) return;
  const axis = { gridcolor: "#edf0f3", linecolor: "#d0d5dd", zeroline: false, automargin: true };
  const template = {
    layout: {
      font: { family: getComputedStyle(element).fontFamily, size: 11, color: "#667085" },
      margin: { l: 40, r: 16, t: 22, b: 24 },
      xaxis: { ...axis, showgrid: false, ticks: "outside", tickcolor: "#d0d5dd", tickangle: 0 },
      yaxis: { ...axis, ticklabelstandoff: 4 },
      showlegend: false,
      hovermode: "x",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
    },
  };
  const figure = { data, layout: { template, ...layout }, config: { responsive: true, displayModeBar: false } };
  module?.beforeDraw?.(figure, element);
  element.removeAllListeners?.();
  await Plotly.react(element, figure);
  await module?.afterDraw?.(element);
}
