// Reads a page's trends. One cursor stands in all of them, and each chart's table says what is under it.
import { all } from "./pages.js";
import { inFull } from "./time_axis.js";

const REACH = 0.03; // The cursor takes a point that is within this share of the period.
const FAST_POINTS = 20; // With Shift, a key moves it so far.
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, maximumFractionDigits: 1, roundingPriority: "morePrecision", useGrouping: false });

export let cursor = null; // It is a time in milliseconds.
let followed = null; // After ↑ or ↓, this has the chart and the key, and the cursor stays on that extreme at each zoom.
export const chartAt = (target) => target.closest?.("#trends .plot")?.querySelector(".js-plotly-plot");
const lines = (chart) => chart.data.filter((trace) => trace.customdata);
const points = ({ customdata }) => customdata.filter(Boolean);
const charts = () => all("#trends .js-plotly-plot");
const lowest = (list, measure) => list.reduce((best, one) => (measure(one) < measure(best) ? one : best), list[0]);
const nearest = (list, time, reach) => lowest(list.filter((one) => Math.abs(one.time - time) <= reach), (one) => Math.abs(one.time - time));

// Returns the period with the whole of each point that is drawn in it, so that a zoom cannot lose a spike that it shows.
export function widened(start, end) {
  const inside = charts().flatMap(lines).flatMap(points).filter(({ time }) => start <= time && time <= end);
  return inside.reduce(([first, last], { from, until }) => [Math.min(first, from), Math.max(last, until)], [start, end]);
}

// Reads a chart that has just been drawn.
export const reread = (chart) => (followed?.chart === chart && moveBy(followed)) || read(chart);

function read(chart) {
  const figure = chart.closest("figure"), mark = chart.nextElementSibling, table = figure.querySelector("table");
  const { xaxis: { range: [start, end] }, margin, meta } = chart.layout;
  const each = cursor === null || cursor < start || cursor > end ? null : lines(chart).map(points);
  const under = each && nearest(each.flat(), cursor, REACH * (end - start));
  mark.hidden = !each;
  mark.style.left = `calc(${margin.l}px + (100% - ${margin.l + margin.r}px) * ${((under?.time ?? cursor) - start) / (end - start)})`;
  if (table?.tBodies[0].rows.length !== lines(chart).length) return; // The chart is about to be drawn anew.
  const rows = each ? each.map((own) => under && nearest(own, under.time, meta.step_ms)) : lines(chart).map((trace) => trace.meta);
  const shown = each ? rows.filter(Boolean) : [];
  const span = shown.length ? [Math.min(...shown.map((row) => row.from)), Math.max(...shown.map((row) => row.until))] : [cursor];
  table.rows[0].cells[0].textContent = each ? inFull(...span) : "In this period";
  table.ariaLive = chart.parentElement === document.activeElement ? "polite" : null;
  rows.forEach((row, at) => {
    ["least", "mean", "most"].forEach((name, column) => {
      table.rows[at + 1].cells[column + 1].textContent = row ? digits.format(row[name]).replace("-", "−") : "–";
    });
  });
}

function place(time) {
  cursor = time;
  followed = null;
  charts().forEach(read);
}

function point({ target, clientX }) {
  const chart = chartAt(target);
  if (!chart) return;
  const { xaxis: { range: [start, end] }, margin } = chart.layout, box = chart.getBoundingClientRect();
  const share = Math.min(1, Math.max(0, (clientX - box.left - margin.l) / (box.width - margin.l - margin.r)));
  place(start + share * (end - start));
}

// Returns the point to which a key moves the cursor.
function movedTo(list, { key, shiftKey }) {
  const after = list.filter((one) => one.time > (cursor ?? -Infinity)), before = list.filter((one) => one.time < (cursor ?? Infinity));
  const count = shiftKey ? FAST_POINTS : 1;
  return {
    ArrowRight: after.slice(0, count).at(-1) ?? list.at(-1),
    ArrowLeft: before.slice(-count)[0] ?? list[0],
    ArrowUp: lowest(list, (one) => -one.most),
    ArrowDown: lowest(list, (one) => one.least),
    Home: list[0],
    End: list.at(-1),
  }[key];
}

// Says whether the key has moved the cursor.
function moveBy({ chart, key, shiftKey }) {
  const next = movedTo(lines(chart).flatMap(points).sort((one, other) => one.time - other.time), { key, shiftKey });
  if (next) place(next.time);
  if (next && ["ArrowUp", "ArrowDown"].includes(key)) followed = { chart, key };
  return Boolean(next);
}

document.addEventListener("pointerdown", point, true);
document.addEventListener("pointermove", point);
document.addEventListener("pointerout", (event) => event.pointerType === "mouse" && chartAt(event.target) && !chartAt(event.relatedTarget ?? {}) && place(null));
document.addEventListener("keydown", (event) => {
  const chart = chartAt(event.target);
  if (!chart || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") return place(null);
  if (moveBy({ chart, key: event.key, shiftKey: event.shiftKey })) event.preventDefault();
});
