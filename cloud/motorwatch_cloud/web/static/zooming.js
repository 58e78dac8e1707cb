// What the charts of a capture share: they zoom by mouse, buttons and keys, and load the detail of what they show.
import { request } from "./pages.js";

const STEP = 3; // A press zooms by this factor, and pans by one over it.
const KEYS = { "+": "in", "=": "in", "-": "out", 0: "all", ArrowLeft: "left", ArrowRight: "right" };
const SETTLE_MS = 150; // Presses that follow each other so closely make one request.
const charts = new Map();

export const plain = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`); // Plotly reads tags.
export const amount = (value, unit) => `${Number(value.toPrecision(4))} ${unit}`.trim().replace("-", "−");
export const drawnCharts = () => [...charts.values()].filter((chart) => chart.element.isConnected);

// Returns the two functions that charts.js calls, for a subclass of ZoomChart.
export const hooksOf = (Chart) => ({
  beforeDraw(figure, element) {
    for (const old of charts.keys()) if (!old.isConnected) charts.delete(old);
    const chart = new Chart(figure, element);
    charts.set(element, chart);
    Object.assign(figure, chart.figure());
  },
  afterDraw: (element) => charts.get(element).listen(),
});

// Returns a span of that width around a centre, moved to lie inside the whole.
export function fitted(centre, width, whole) {
  width = Math.min(width, whole);
  const low = Math.max(0, Math.min(centre - width / 2, whole - width));
  return [low, low + width];
}

// Says whether curves that were loaded for one span lack something of another.
export function lacks([low, high], [loadedLow, loadedHigh], isThinned, share) {
  const slack = (high - low) / 1000;
  return low < loadedLow - slack || high > loadedHigh + slack || (isThinned && high - low < share * (loadedHigh - loadedLow));
}

// A subclass has `span`, `whole()`, `narrowest()`, `figure()`, `take(answer, asked)`, and `wanted(share)`,
// which returns the query for the detail that is missing, if any is.
export class ZoomChart {
  constructor({ data, layout, config }, element) {
    Object.assign(this, { traces: data, layout, meta: layout.meta, element, config: { ...config, doubleClick: false } });
    this.controls = element.parentElement.querySelector(".controls");
    this.readout = this.controls.querySelector("output");
    this.file = this.meta.is_upload ? document.querySelector("[data-upload] [type=file]").files[0] : null;
  }

  listen() {
    const { element } = this;
    element.on("plotly_relayout", (change) => this.dragged(change));
    // Where a finger scrolls the page and does not drag, Plotly takes a single tap for a double click.
    if (this.layout.template.layout.dragmode) element.on("plotly_doubleclick", () => this.act("all"));
    element.onclick = (event) => this.clicked(event);
    element.onkeydown = (event) => {
      // Nothing is returned, since `false` would cancel any other key, Tab among them.
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.pressed(event)) event.preventDefault();
    };
    this.controls.onclick = ({ target }) => target.dataset.zoom && this.act(target.dataset.zoom);
    this.describe();
    this.load(0.2); // The page brought enough for a span that is not much narrower.
  }

  dragged(change) {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change || "xaxis.range" in change) {
      const [low, high] = this.element.layout.xaxis.range;
      this.show((low + high) / 2, Math.abs(high - low));
    }
  }

  // A click or a tap gives the place to zoom in on. `picked` gets it, and its height as a share of the chart's.
  clicked({ clientX, clientY }) {
    const box = this.element.querySelector(".nsewdrag").getBoundingClientRect();
    const [across, up] = [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height];
    if (across < 0 || across > 1 || up < 0 || up > 1) return;
    this.element.focus({ preventScroll: true });
    this.focus = this.span[0] + across * this.width();
    this.picked?.(this.focus, up, this.width() / box.width);
  }

  pressed({ key }) {
    if (key in KEYS) this.act(KEYS[key]);
    return key in KEYS;
  }

  width = () => this.span[1] - this.span[0];
  sees = (place) => place >= this.span[0] && place <= this.span[1];

  act(action) {
    const [width, middle] = [this.width(), (this.span[0] + this.span[1]) / 2];
    const [centre, next] = {
      in: [this.sees(this.focus) ? this.focus : middle, width / STEP],
      out: [middle, width * STEP],
      left: [middle - width / STEP, width],
      right: [middle + width / STEP, width],
      all: [0, Infinity],
    }[action];
    this.show(centre, next);
  }

  show(centre, width) {
    this.trouble = "";
    this.span = fitted(centre, Math.max(width, this.narrowest()), this.whole());
    this.redraw();
    this.load(0.9);
  }

  redraw() {
    this.describe();
    return Plotly.react(this.element, this.figure());
  }

  describe() {
    this.readout.textContent = [this.trouble, ...(this.reading?.() ?? [])].filter(Boolean).join("\n");
  }

  load(share) {
    const turn = (this.turn = {});
    const asked = this.wanted(share);
    this.element.ariaBusy = asked ? "true" : null;
    if (!asked) return;
    setTimeout(async () => {
      await this.loading; // The server works on few at once, so a chart asks for one thing at a time.
      if (turn === this.turn) this.loading = this.fetch(asked, turn);
    }, SETTLE_MS);
  }

  async fetch(asked, turn) {
    const url = `${this.meta.source}&${new URLSearchParams(asked)}`;
    try {
      const sent = this.file ? request("POST", url, this.file, "application/octet-stream") : request("GET", url);
      const answer = await (await sent).json();
      if (turn !== this.turn) return;
      this.take(answer, asked);
    } catch (error) {
      this.trouble = `The detail could not be loaded, so peaks and samples may be missing. ${error.message}`;
    }
    if (turn !== this.turn || !this.element.isConnected) return;
    await this.redraw();
    this.element.ariaBusy = null;
  }

  // Returns the layout of the vertical axes, from a function that lays one out for its own curves.
  verticalAxes(layOut) {
    const of = (axis) => ({ fixedrange: true, ...layOut(this.curves.filter((curve) => curve.axis === axis)) });
    const second = this.curves.find((curve) => curve.axis === "y2");
    const right = second && { ...of("y2"), overlaying: "y", side: "right", showgrid: false, color: second.trace.line.color };
    return { yaxis: of("y"), ...(right && { yaxis2: right }) };
  }
}
