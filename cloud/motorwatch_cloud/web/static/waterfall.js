// Spectra stacked over time, the newest on top. All rows have one scale, and each leads to its capture.
import { address } from "./pages.js";
import { SpectrumChart } from "./spectrum.js";
import { peakNear } from "./spectrum_peaks.js";
import { amount, hooksOf } from "./zooming.js";

const HEADROOM = 0.3; // The highest peak is as tall as this share of the rows,
const LEAST_ROWS = 1.5; // or as so many of them.
const TICKS = 9;
const REACH_PX = 10;

const timeOf = (curve, style) => new Date(curve.time).toLocaleString([], style);
const WHOLE_TIME = { dateStyle: "medium", timeStyle: "medium" };

class WaterfallChart extends SpectrumChart {
  points = 400;

  constructor(figure, element) {
    super(figure, element);
    this.layout = { ...this.layout, hovermode: "closest" };
    const perHz = this.shown().map(this.perHz); // It opens as low as the slowest row needs, and as high as the fastest.
    this.span = [this.meta.span_hz[0] * Math.max(...perHz), this.meta.span_hz[1] * Math.min(...perHz)];
    if (this.span[0] >= this.span[1] / 2) this.span[0] = 0;
    this.tallest = Math.max(LEAST_ROWS, HEADROOM * this.curves.length);
    this.rows = this.curves.length + this.tallest;
  }

  others() {
    return [];
  }

  vertical() {
    const [floor, top] = this.extent(this.curves);
    const share = (value) => (this.isLog ? Math.log(Math.max(value, floor) / floor) / Math.log(top / floor) : value / top);
    const every = Math.ceil(this.curves.length / TICKS);
    const tickvals = this.curves.map((_, row) => row).filter((row) => (this.curves.length - 1 - row) % every === 0);
    const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    const ticktext = tickvals.map((row) => timeOf(this.curves[row], style).replace(/,? (?=\d\d\D\d\d$)/, "<br>"));
    const yaxis = { fixedrange: true, range: [-0.5, this.rows - 0.5], tickvals, ticktext, showgrid: false };
    return [{ yaxis }, (value, curve) => this.curves.indexOf(curve) + this.tallest * share(value * curve.scale)];
  }

  trace(curve, height) {
    const trace = super.trace(curve, height);
    const line = { ...trace.line, width: curve === this.read ? 1.6 : 1, ...(curve !== this.read && { color: "#6f93b5" }) };
    return { ...trace, line, hovertemplate: `${timeOf(curve, WHOLE_TIME)}<br>%{x}: ${trace.hovertemplate}` };
  }

  // Of the rows' peaks near the pointer, it takes the one whose top is nearest.
  picked(place, up, perPx) {
    const [, height] = this.vertical();
    const gap = (curve) => {
      const peak = peakNear(curve, place / this.perHz(curve), Math.max((REACH_PX * perPx) / this.perHz(curve), 0.5 / curve.duration_s));
      return peak ? Math.abs(height(peak.value, curve) - (up * this.rows - 0.5)) : Infinity;
    };
    if (!this.cursor.movesSideband()) this.read = this.shown().map((curve) => [gap(curve), curve]).sort(([a], [b]) => a - b)[0][1];
    super.picked(place, up, perPx);
  }

  pressed(event) {
    const side = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (event.key === "Enter") location.assign(address(this.read.link));
    else if (side) this.stepRow(side);
    else return super.pressed(event);
    return true;
  }

  // The cursor follows its peak from row to row.
  stepRow(side) {
    const [before, rows] = [this.read, this.shown()];
    this.read = rows[rows.indexOf(before) + side] ?? before;
    if (this.cursor.hz !== null) {
      const hz = (this.cursor.hz * this.perHz(before)) / this.perHz(this.read);
      this.cursor.hz = peakNear(this.read, hz, Math.max(1 / this.read.duration_s, this.width() / this.perHz(this.read) / this.points))?.hz ?? hz;
    }
    this.redraw();
  }

  describe() {
    super.describe();
    const link = Object.assign(document.createElement("a"), { href: address(this.read.link), textContent: `Open the capture of ${timeOf(this.read, WHOLE_TIME)}` });
    this.readout.prepend(link, ` · The highest peak in view is ${amount(this.extent(this.curves)[1], this.main.unit)}.\n`);
  }
}

export const { beforeDraw, afterDraw } = hooksOf(WaterfallChart);
