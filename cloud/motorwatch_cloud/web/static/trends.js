// Draws and zooms a page's trends. Their period is in the address, and the server draws all of them anew for it.
import { all, attempt, fields, morph, parsed, request, say } from "./pages.js";
import { draw } from "./charts.js";
import { ticks } from "./time_axis.js";
import { chartAt, cursor, reread, widened } from "./trend_cursor.js";

const MARGIN = { l: 48, r: 18, t: 20, b: 38 }; // It is fixed, so that a time is at the same place in all charts.
const TICK_PX = 80;
const FEW_POINTS = 80; // So few are each drawn as a dot.
const ZOOM = 4;
const SHORTEST_MS = 1000;
const LAST_MS = Date.UTC(2100, 0, 1);

// Returns a line with each point in the middle of the time that it stands for, and described in its `customdata`.
function centred(line) {
  const described = line.x.map((from, at) => {
    if (line.y[at] === null) return null;
    const [least, most, lasts] = line.customdata[at], next = line.y[at + 1] === null ? Infinity : (line.x[at + 1] ?? Infinity);
    return { from, until: from + lasts, time: Math.min(from + lasts / 2, next), least, mean: line.y[at], most };
  });
  return { ...line, x: described.map((one, at) => (one ?? described[at - 1]).time), customdata: described };
}

// Returns the dots of a line: all of its points if they are few, and else those of a piece too short to see.
function dots({ x, y, line }, stepMs) {
  const shown = [];
  for (let first = 0, at = 0; at <= x.length; at++) {
    if (at < x.length && y[at] !== null) continue;
    if (x.length < FEW_POINTS || x[at - 1] - x[first] < 2 * stepMs) for (let one = first; one < at; one++) shown.push(one);
    first = at + 1;
  }
  return { mode: "markers", marker: { color: line.color, size: 4 }, cliponaxis: false, x: shown.map((at) => x[at]), y: shown.map((at) => y[at]) };
}

const isWide = (point) => point && point.least < point.most;

// Returns a stroke from each point's least to its most.
function strokes({ customdata, line }) {
  const wide = customdata.filter(isWide);
  return { mode: "lines", line, opacity: 0.4, x: wide.flatMap(({ time }) => [time, time, time]), y: wide.flatMap(({ least, most }) => [least, most, null]) };
}

// Returns a dot on a line's most and on its least, since a stroke alone is easily missed.
function extremes({ customdata, line, meta }) {
  const found = ["least", "most"].flatMap((side) => customdata.filter((one) => isWide(one) && one[side] === meta[side]).slice(0, 1).map((one) => [one.time, one[side]]));
  return { mode: "markers", marker: { color: line.color, size: 5, symbol: "circle-open" }, cliponaxis: false, x: found.map(([time]) => time), y: found.map(([, value]) => value) };
}

export function beforeDraw(figure, element) {
  const { layout, config } = figure, data = figure.data.map(centred);
  figure.data = [...data.map(strokes), ...data, ...data.map((line) => dots(line, layout.meta.step_ms)), ...data.map(extremes)];
  const count = Math.max(3, Math.floor((element.clientWidth - MARGIN.l) / TICK_PX));
  Object.assign(layout, { margin: MARGIN, hovermode: false });
  Object.assign(layout.xaxis, { automargin: false }, ticks(layout.xaxis.range, count));
  Object.assign(layout.yaxis, { automargin: false, fixedrange: true });
  Object.assign(config, { doubleClick: false, showTips: false, showAxisDragHandles: false });
}

export function afterDraw(element) {
  element.on("plotly_relayout", (changed) => Object.keys(changed).some((key) => key.startsWith("xaxis.range")) && showPeriod(...widened(...element.layout.xaxis.range)));
  // Where a finger scrolls the page, Plotly takes each tap for a double click.
  if (element.layout.template.layout.dragmode) element.on("plotly_doubleclick", () => MOVES.reset());
  reread(element);
}

const region = () => document.getElementById("trends");
const fetched = async (url, signal) => (await parsed(await request("GET", url, undefined, undefined, { signal }))).body;

// Returns the content of a fold, for the period that the others show.
async function filled(fold, signal) {
  const cards = fold.lastElementChild.cloneNode();
  for (let source = fold.dataset.source; source; ) {
    const part = await fetched(source, signal);
    cards.append(...all("section", part));
    source = part.querySelector("[data-rest]")?.dataset.rest;
  }
  cards.dataset.isFilled = true;
  return cards;
}

async function update(next) {
  await morph(document.getElementById(next.id), next);
  all("details[open]", region()).forEach(unfold); // One may have been opened meanwhile.
}

let loading, shownSearch = location.search;

// Shows the trends that an address asks for. A later call takes the place of one that is still on its way.
async function show(search) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  region().ariaBusy = "true";
  try {
    const next = (await fetched(region().dataset.source + search, signal)).querySelector("#trends");
    for (const fold of all("details", next)) if (document.getElementById(fold.id)?.open) fold.lastElementChild.replaceWith(await filled(fold, signal));
    if (search !== location.search) history.pushState(null, "", location.pathname + search);
    shownSearch = search;
    asked = null;
    await update(next);
  } catch (error) {
    if (signal.aborted) return;
    asked = null;
    history.replaceState(null, "", location.pathname + shownSearch);
    for (const chart of all(".js-plotly-plot", region())) draw(chart, true); // The one that was dragged goes back to the others.
    throw error;
  } finally {
    if (!signal.aborted) region().ariaBusy = null;
  }
}

function withPeriod(period) {
  const query = new URLSearchParams(location.search);
  for (const name of ["from", "to", "hours"]) period[name] ? query.set(name, period[name]) : query.delete(name);
  return query.size ? `?${query}`.replaceAll("%3A", ":") : "";
}

const go = (search) => show(search).catch((error) => say(error.message));
let asked = null; // This is the period on its way, from which a further move goes on.
const period = () => asked ?? [Date.parse(region().dataset.from), Date.parse(region().dataset.to)];

function showPeriod(start, end) {
  const lacking = Math.max(0, SHORTEST_MS - (end - start)) / 2;
  asked = [Math.max(0, Math.floor(start - lacking)), Math.min(LAST_MS, Math.ceil(end + lacking))];
  const [from, to] = asked.map((time) => new Date(time).toISOString());
  return go(withPeriod({ from, to }));
}

// Zooms about the cursor, or else the middle. It goes no further into the future than it was.
function zoom(factor) {
  const [start, end] = period(), span = (end - start) * factor;
  const middle = cursor !== null && start <= cursor && cursor <= end ? cursor : (start + end) / 2;
  const last = Math.min(middle + span / 2, Math.max(end, Date.parse(region().dataset.newest)));
  return showPeriod(...(factor < 1 ? widened(last - span, last) : [last - span, last]));
}

function pan(share) {
  const [start, end] = period();
  return showPeriod(start + share * (end - start), end + share * (end - start));
}

const MOVES = { in: () => zoom(1 / ZOOM), out: () => zoom(ZOOM), earlier: () => pan(-0.5), later: () => pan(0.5), reset: () => go(withPeriod({})) };
const KEYS = { "+": "in", "=": "in", "-": "out", 0: "reset" };

async function unfold(fold) {
  if (fold.lastElementChild.dataset.isFilled) return;
  try {
    const { source } = fold.dataset, cards = await filled(fold);
    await (source === fold.dataset.source ? update(cards) : unfold(fold)); // The period may have changed meanwhile.
  } catch (error) {
    fold.open = false;
    say(error.message);
  }
}

document.addEventListener("click", (event) => {
  const control = event.target.closest('#trends [data-move], #trends a[href^="?"]');
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  control.dataset.move ? MOVES[control.dataset.move]() : go(control.search);
});
document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => chartAt(target) && !ctrlKey && !metaKey && MOVES[KEYS[key]]?.());
// These two are captured: the first comes before the pages' own handling of forms, and the second does not bubble.
document.addEventListener("submit", (event) => {
  const form = event.target.closest("#trends form");
  if (!form) return;
  event.preventDefault();
  event.stopPropagation();
  attempt(form, async () => show(withPeriod(await fields(form))).then(() => form.reset()));
}, true);
document.addEventListener("toggle", ({ target }) => target.matches("#trends details[open]") && unfold(target), true);
addEventListener("popstate", () => location.search !== shownSearch && go(location.search));
