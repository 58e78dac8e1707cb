// The chart of one spectrum, or of two overlaid, in Hz, cpm or orders and with a cursor.
import { chooseUnit, chosenUnit, keepUnit, lacksSpeed, unitAt } from "./frequency_axis.js";
import { Cursor } from "./spectrum_cursor.js";
import { marks, upright } from "./spectrum_marks.js";
import { clearPeaks, highest, peakNear, pointsIn, quantile } from "./spectrum_peaks.js";
import { ZoomChart, amount, hooksOf, lacks, plain } from "./zooming.js";

const CURSOR = "#0e7c86";
const REACH_PX = matchMedia("(pointer: coarse)").matches ? 16 : 8; // A click finds a peak so far off.
const DEPTH = 1e-5; // A logarithmic axis goes 100 dB down at most.
const LINE_SHARE = 0.015; // A bearing's balls slip by this much.
const MOST_READ = 6; // Of the harmonics or sidebands.

// Its `span` and `focus` are in the unit of the axis, and all else is in Hz.
export class SpectrumChart extends ZoomChart {
  points = 1200;
  cursor = new Cursor();

  constructor(figure, element) {
    super(figure, element);
    this.curves = this.meta.curves.map((facts, at) => ({ ...facts, trace: this.traces[at], frequencies_hz: this.traces[at].x, values: this.traces[at].y }));
    this.main = this.curves[this.meta.main ?? 0]; // The marked lines are at its speed.
    this.read = this.main; // The cursor stands on this one.
    this.unit = unitAt(this.main.rpm);
    this.span = this.meta.span_hz.map((hz) => hz * this.perHz(this.main));
    this.isLog = this.meta.is_log;
  }

  perHz = (curve) => this.unit.perHz(curve.rpm);
  shown = () => this.curves.filter((curve) => this.perHz(curve));
  spanHz = (curve) => this.span.map((place) => place / this.perHz(curve));
  whole = () => Math.max(...this.shown().map((curve) => curve.reach_hz * this.perHz(curve)));
  narrowest = () => Math.min(...this.shown().map((curve) => (4 / curve.duration_s) * this.perHz(curve)));
  everyLine = () => [...this.meta.lines, ...this.meta.other_lines];
  control = (name) => this.controls.querySelector(`[data-control=${name}]`);

  listen() {
    keepUnit(chosenUnit());
    Object.assign(this.control("unit"), { value: chosenUnit(), onchange: ({ target }) => chooseUnit(target.value) });
    Object.assign(this.control("cursor"), { value: "peak", onchange: ({ target }) => this.chooseMode(target.value) });
    Object.assign(this.control("log"), { checked: this.isLog, onchange: ({ target }) => this.chooseLog(target.checked) });
    super.listen();
  }

  unitChanged() {
    const [low, high] = this.spanHz(this.main);
    this.unit = unitAt(this.main.rpm);
    this.control("unit").value = chosenUnit();
    if (!this.perHz(this.read)) this.read = this.main;
    this.focus = this.cursor.hz === null ? undefined : this.cursor.hz * this.perHz(this.read);
    this.show(((low + high) / 2) * this.perHz(this.main), (high - low) * this.perHz(this.main));
  }

  chooseLog(isLog) {
    this.isLog = isLog;
    this.redraw();
  }

  chooseMode(mode) {
    if (this.cursor.hz === null) this.step(1);
    Object.assign(this.cursor, { mode, spacingHz: this.read.rpm / 60 });
    this.redraw();
  }

  wanted(share) {
    const ranges = this.shown().map((curve) => [curve, this.spanHz(curve)]);
    const within = (curve, range) => range.map((hz) => Math.min(hz, curve.reach_hz));
    if (!ranges.some(([curve, range]) => range[0] < curve.reach_hz && lacks(within(curve, range), curve.range_hz, curve.is_thinned, share))) return null;
    return { low_hz: Math.min(...ranges.map(([, range]) => range[0])), high_hz: Math.max(...ranges.map(([, range]) => range[1])), points: this.points };
  }

  take({ items }) {
    items.forEach(({ frequencies_hz, values, is_thinned, range_hz }, at) => Object.assign(this.curves[at], { frequencies_hz, values, is_thinned, range_hz }));
  }

  picked(place, _, perPx) {
    const [hz, reachHz] = [place, REACH_PX * perPx].map((one) => one / this.perHz(this.read));
    this.moveCursor(peakNear(this.read, hz, Math.max(reachHz, 0.5 / this.read.duration_s)));
  }

  moveCursor(point) {
    if (!point) return;
    this.cursor.moveTo(point.hz);
    this.focus = this.cursor.hz * this.perHz(this.read);
    this.redraw();
  }

  // Goes to the next peak on one side. The first step goes to the highest.
  step(side) {
    const [range, from] = [this.spanHz(this.read), this.cursor.handleHz()];
    const points = pointsIn(this.read, ...range);
    const top = highest(points)?.value ?? 0;
    const least = Math.min(top, Math.max(2 * quantile(points, 0.5), top * (this.isLog ? 1e-3 : 0.02)));
    const peaks = clearPeaks(this.read, ...range, least);
    if (from === null || from < range[0] || from > range[1]) return this.moveCursor(highest(peaks));
    const beyond = peaks.filter((peak) => side * (peak.hz - from) > 0.5 / this.read.duration_s);
    this.moveCursor(beyond.at(side > 0 ? 0 : -1));
  }

  pressed(event) {
    const side = !event.shiftKey && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (side) this.step(side);
    else if (event.key === "Escape") {
      this.cursor.hz = null;
      this.redraw();
    } else return super.pressed(event);
    return true;
  }

  // A frequency is said to a hundredth of the distance between two lines.
  said = (hz, curve = this.read, finest = 2) => {
    const perHz = this.perHz(curve);
    const decimals = Math.max(0, Math.min(8, finest - Math.floor(Math.log10(perHz / curve.duration_s))));
    return (hz * perHz).toFixed(decimals) + this.unit.suffix;
  };

  level = (point, curve) => amount(point.value * curve.scale, curve.unit);
  cursorPoint = () => (this.cursor.hz === null ? null : peakNear(this.read, this.cursor.hz, 0.5 / this.read.duration_s));
  companions = () => this.cursor.companions(this.read, this.spanHz(this.read)[1]).filter(({ hz }) => this.sees(hz * this.perHz(this.read)));

  reading() {
    const left = this.curves.length - this.shown().length;
    const notes = [
      lacksSpeed(this.main.rpm) && `${this.main.rpm === 0 ? "The motor stood still" : "The speed is unknown"}, so this axis is in Hz.`,
      left && `${left === 1 ? "One capture has no speed, and is" : `${left} captures have no speed, and are`} left out.`,
    ];
    const point = this.cursorPoint();
    if (!point) return notes;
    const companions = this.companions().filter(({ peak }) => peak).slice(0, MOST_READ);
    return [
      ...notes,
      [`${this.said(point.hz)}: ${this.level(point, this.read)}`, ...this.remarks(point)].filter(Boolean).join(" · "),
      this.cursor.movesSideband() && `${this.cursor.spacingHz ? `Spacing ${this.said(Math.abs(this.cursor.spacingHz))}. ` : ""}Pick a peak to set the spacing.`,
      companions.map(({ name, peak }) => `${name} at ${this.said(peak.hz)}: ${this.level(peak, this.read)}`).join(" · "),
    ];
  }

  remarks(point) {
    const { read } = this;
    const order = (60 * point.hz) / read.rpm;
    const gapHz = (line) => Math.abs(line.hz * (read.rpm / this.main.rpm) - point.hz);
    const near = this.everyLine().filter((line) => gapHz(line) <= Math.max(0.5 / read.duration_s, LINE_SHARE * point.hz));
    return [
      this.unit.suffix === "×" ? amount(point.hz, "Hz") : read.rpm && `order ${amount(order, "")}`,
      near.length && `near ${near.sort((a, b) => gapHz(a) - gapHz(b)).map((line) => line.name).join(", ")}`,
      ...this.others(point),
    ];
  }

  others(point) {
    return this.shown().slice(1).map((curve) => {
      const peak = peakNear(curve, (point.hz * this.perHz(this.read)) / this.perHz(curve), 1 / Math.min(curve.duration_s, this.read.duration_s));
      return peak && `the other has ${this.level(peak, curve)} at ${this.said(peak.hz, curve)}`;
    });
  }

  // Returns the least and the most that an axis must show of these curves.
  extent(curves) {
    const points = curves.filter((curve) => this.perHz(curve)).flatMap((curve) => pointsIn(curve, ...this.spanHz(curve)).map(({ value }) => ({ value: value * curve.scale })));
    const top = highest(points)?.value || 1;
    return [Math.min(top / 10, Math.max(top * DEPTH, quantile(points, 0.05))), top];
  }

  // Returns the vertical axes, and a function that says how high a value of a curve is drawn.
  vertical() {
    const axes = this.verticalAxes((curves) => {
      const [floor, top] = this.extent(curves);
      if (!this.isLog) return { type: "linear", range: [0, 1.3 * top], exponentformat: "none" };
      return { type: "log", range: [Math.log10(floor), Math.log10(top) + 0.3], dtick: 1, exponentformat: "power" };
    });
    return [axes, (value, curve) => value * curve.scale];
  }

  trace(curve, height) {
    const hovertemplate = `%{customdata:.4~g} ${plain(curve.unit)}<extra></extra>`;
    return {
      ...curve.trace,
      x: curve.frequencies_hz.map((hz) => hz * this.perHz(curve)),
      y: curve.values.map((value) => height(value, curve)),
      customdata: curve.values.map((value) => value * curve.scale),
      yaxis: curve.axis,
      zorder: Number(curve === this.read),
      line: { ...curve.trace.line, simplify: false },
      hovertemplate,
    };
  }

  figure() {
    const [axes, height] = this.vertical();
    const data = this.shown().map((curve) => this.trace(curve, height));
    const said = (hz) => this.said(hz, this.main, 1);
    const [lowHz, highHz] = this.spanHz(this.main);
    const isZoomed = highHz - lowHz < (this.meta.span_hz[1] - this.meta.span_hz[0]) / 2; // Then there is room for every line.
    const marked = { ...this.meta, lines: isZoomed ? this.everyLine() : this.meta.lines };
    const { shapes, annotations } = marks(marked, [lowHz, highHz], this.element.clientWidth - 60, this.perHz(this.main), said);
    const point = this.cursorPoint();
    if (point) {
      const [perHz, companions] = [this.perHz(this.read), this.companions()];
      shapes.push(upright(point.hz * perHz, CURSOR, "solid"), ...companions.map(({ hz }) => upright(hz * perHz, CURSOR, "dash")));
      const dots = [point, ...companions.map(({ peak }) => peak).filter(Boolean)];
      data.push({
        name: "cursor", mode: "markers", hoverinfo: "skip", zorder: 1, marker: { color: CURSOR, size: 7 },
        x: dots.map(({ hz }) => hz * perHz), y: dots.map(({ value }) => height(value, this.read)),
      });
    }
    const xaxis = { range: [...this.span], ticksuffix: this.unit.suffix, hoverformat: ".7~g", exponentformat: "none" };
    return { data, layout: { ...this.layout, ...axes, xaxis, shapes, annotations }, config: this.config };
  }
}

export const { beforeDraw, afterDraw } = hooksOf(SpectrumChart);
