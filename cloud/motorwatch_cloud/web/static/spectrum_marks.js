// The upright lines of a spectrum and their labels: those that the machine makes, and those of a fault.
import { plain } from "./zooming.js";

const LABEL_PX = 14; // An upright label is so wide.
const [MUTED, CRITICAL] = ["#667085", "#c0262d"];

export const upright = (x, color, dash, width = 1) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: { color, dash, width } });
const label = (x, text, color, place) => ({ x, text, showarrow: false, font: { color, size: 11 }, yref: "paper", y: 1, ...place });

// Groups the lines whose labels would overlap. Each group begins with the one nearest to a line of the fault.
function crowds(lines, foundHz, widthHz) {
  const gap = (line) => (foundHz.length ? Math.min(...foundHz.map((hz) => Math.abs(line.hz - hz))) : 0);
  const groups = [];
  for (const line of [...lines].sort((a, b) => gap(a) - gap(b))) {
    const near = groups.find(([first]) => Math.abs(first.hz - line.hz) < widthHz);
    if (near) near.push(line);
    else groups.push([line]);
  }
  return groups;
}

// `perHz` turns Hz into the axis' unit, and `said` puts a frequency in words.
export function marks({ lines, found_hz, labels_found }, [lowHz, highHz], widthPx, perHz, said) {
  const sees = (hz) => hz >= lowHz && hz <= highHz;
  const seen = lines.filter((line) => sees(line.hz));
  const names = crowds(seen, found_hz, (LABEL_PX * (highHz - lowHz)) / widthPx).map(([first, ...others]) =>
    label(first.hz * perHz, plain(first.name) + (others.length ? " +" : ""), MUTED, {
      textangle: /^\d×$/.test(first.name) && !others.length ? 0 : -90,
      hovertext: [first, ...others].map((line) => `${plain(line.name)}: ${said(line.hz)}`).join("<br>"),
      yanchor: "top", xanchor: "left", xshift: 1,
    }));
  const found = (labels_found ? found_hz : found_hz.slice(0, 1)).filter(sees);
  return {
    shapes: [
      ...seen.map((line) => upright(line.hz * perHz, MUTED, "dot")),
      ...found_hz.filter(sees).map((hz) => upright(hz * perHz, "rgba(192,38,45,.22)", "solid", 9)),
    ],
    annotations: [...names, ...found.map((hz) => label(hz * perHz, `<b>${said(hz)}</b>`, CRITICAL, { yanchor: "bottom" }))],
  };
}
