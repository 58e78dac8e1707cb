// Draws the charts of a page.
let plotly; // It is large, so only a page with a chart loads it, and its forms work meanwhile.

export async function draw(element) {
  await (plotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: new URL("plotly.min.js", import.meta.url), onload }));
  }));
  if (!element.isConnected) return;
  const { data, layout } = JSON.parse(element.dataset.figure);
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
  return Plotly.newPlot(element, data, { template, ...layout }, { responsive: true, displayModeBar: false });
}
