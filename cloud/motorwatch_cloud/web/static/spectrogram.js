// The chart of a waveform's spectrum along its time. It zooms along both axes.
import { unitAt } from "./frequency_axis.js";
import { ZoomChart, amount, fitted, hooksOf } from "./zooming.js";

class SpectrogramChart extends ZoomChart {
  constructor(figure, element) {
    super(figure, element);
    this.cells = this.meta.cells;
    this.span = [0, this.whole()];
    this.rangeHz = [0, this.meta.reach_hz];
    this.loaded = JSON.stringify(this.query());
  }

  whole = () => this.meta.whole_s;
  narrowest = () => 32 / this.meta.reach_hz; // Two frames of the fewest samples.
  perHz = () => unitAt(this.meta.rpm).perHz(this.meta.rpm);
  query = () => ({ start_s: this.span[0], end_s: this.span[1], low_hz: this.rangeHz[0], high_hz: this.rangeHz[1] });
  wanted = () => JSON.stringify(this.query()) !== this.loaded && this.query();
  reading = () => [`0 dB is ${amount(this.cells.strongest * this.meta.scale, this.meta.unit)} RMS.`];
  unitChanged = () => this.redraw();

  take(cells, asked) {
    this.cells = cells;
    this.loaded = JSON.stringify(asked);
  }

  picked(_, up) {
    this.focusHz = this.rangeHz[0] + up * (this.rangeHz[1] - this.rangeHz[0]);
  }

  showHz(centre, width) {
    this.rangeHz = fitted(centre, Math.max(width, 4 / this.whole()), this.meta.reach_hz);
  }

  dragged(change) {
    if (!Object.keys(change).some((name) => name.includes("axis.range"))) return;
    const [low, high] = this.element.layout.yaxis.range.map((place) => place / this.perHz());
    this.showHz((low + high) / 2, Math.abs(high - low));
    super.dragged({ "xaxis.range": true });
  }

  act(action) {
    const [low, high] = this.rangeHz;
    const factor = { in: 1 / 3, out: 3, all: Infinity }[action];
    if (factor) this.showHz(this.focusHz >= low && this.focusHz <= high ? this.focusHz : low, (high - low) * factor);
    super.act(action);
  }

  figure() {
    const { levels_db, start_s, step_s, start_hz, step_hz } = this.cells;
    const [perHz, { suffix }] = [this.perHz(), unitAt(this.meta.rpm)];
    const cells = { z: levels_db, x0: start_s, dx: step_s, y0: start_hz * perHz, dy: step_hz * perHz };
    const xaxis = { range: [...this.span], ticksuffix: " s", exponentformat: "none" };
    const yaxis = { range: this.rangeHz.map((hz) => hz * perHz), ticksuffix: suffix, exponentformat: "none" };
    const data = [{ ...this.traces[0], ...cells, hovertemplate: "%{x}, %{y}: %{z} dB<extra></extra>" }];
    return { data, layout: { ...this.layout, xaxis, yaxis }, config: this.config };
  }
}

export const { beforeDraw, afterDraw } = hooksOf(SpectrogramChart);
