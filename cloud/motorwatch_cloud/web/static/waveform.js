// The chart of a waveform's samples.
import { ZoomChart, hooksOf, lacks, plain } from "./zooming.js";

const POINTS = 2400; // A highest and a lowest sample for each pixel.
const DOTTED = 120; // So few samples are each drawn as a dot.

class WaveformChart extends ZoomChart {
  constructor(figure, element) {
    super(figure, element);
    this.curves = this.meta.curves.map((facts, at) => ({ ...facts, trace: this.traces[at], times_s: this.traces[at].x, values: this.traces[at].y }));
    this.span = this.meta.span_s;
    this.loaded = [0, this.whole()];
  }

  whole = () => this.meta.whole_s;
  narrowest = () => 8 * this.meta.step_s;

  wanted(share) {
    const isThinned = this.curves.some((curve) => curve.is_thinned);
    return lacks(this.span, this.loaded, isThinned, share) && { start_s: this.span[0], end_s: this.span[1], points: POINTS };
  }

  take({ items }, asked) {
    items.forEach(({ times_s, values, is_thinned }, at) => Object.assign(this.curves[at], { times_s, values, is_thinned }));
    this.loaded = [asked.start_s, asked.end_s];
  }

  inView = (curve) => curve.values.filter((_, at) => this.sees(curve.times_s[at])).map((value) => value * curve.scale);

  figure() {
    const data = this.curves.map((curve) => ({
      ...curve.trace,
      x: curve.times_s,
      y: curve.values.map((value) => value * curve.scale),
      yaxis: curve.axis,
      mode: !curve.is_thinned && this.inView(curve).length <= DOTTED ? "lines+markers" : "lines",
      marker: { size: 4 },
      line: { ...curve.trace.line, simplify: false },
      hovertemplate: `%{y:.5~g} ${plain(curve.unit)}<extra></extra>`,
    }));
    const vertical = this.verticalAxes((curves) => {
      const values = curves.flatMap(this.inView);
      const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
      const margin = (high - low) / 20 || Math.abs(high) || 1;
      return { range: [low - margin, high + margin] };
    });
    const xaxis = { range: [...this.span], ticksuffix: " s", hoverformat: ".9~g", exponentformat: "none" };
    return { data, layout: { ...this.layout, ...vertical, xaxis }, config: this.config };
  }
}

export const { beforeDraw, afterDraw } = hooksOf(WaveformChart);
