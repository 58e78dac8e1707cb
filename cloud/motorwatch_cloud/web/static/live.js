// Keeps the page fresh, and says so when it is not.
import { draw } from "./charts.js";
import { all, localTimes, pause } from "./elements.js";
import { patchElement } from "./morph.js";
import { NoAnswer, Refusal, parsed, request } from "./requests.js";

const LIVE_MS = 4000;
const PATIENCE_MS = 4 * LIVE_MS;
let begun = 0; // Pages are numbered as they are asked for, so that a slow one never replaces a newer one.
let applied = 0;
let owed; // This is a refresh that has failed, and is tried again in place of the next poll.

async function drawCharts(root) {
  for (const element of all("[data-figure]", root)) {
    await draw(element);
    await pause(0);
  }
}

// Shows the times and draws the charts of a part that was put into the page.
export const prepare = (root) => drawCharts(localTimes(root));

// Says why the page is out of date, or with no error that it is not.
function showStale(error) {
  const banner = document.getElementById("stale");
  if (!banner) return;
  const text = `${error instanceof Refusal ? error.message : "Motorwatch cannot be reached."} What you see is out of date.`;
  if (error && banner.textContent !== text) banner.textContent = text;
  banner.hidden = !error;
}

async function partsOf(url, ids) {
  const page = await parsed(await request("GET", url, undefined, undefined, { patienceMs: PATIENCE_MS }));
  const parts = ids.map((id) => page.getElementById(id));
  if (!parts.every(Boolean)) throw new NoAnswer();
  return parts;
}

async function update(url, ids, saved) {
  const turn = ++begun;
  const parts = await partsOf(url, ids).catch(showStale);
  if (!parts) return false;
  if (turn < applied && !saved) return true;
  showStale();
  applied = turn;
  for (const part of parts) patchElement(document.getElementById(part.id), part, saved);
  announceAndDraw(document);
  return true;
}

function announceAndDraw(root) {
  document.dispatchEvent(new Event("refreshed"));
  return drawCharts(root);
}

// Brings one part of the page up to date, from an element that a script has fetched.
export function morph(element, fresh) {
  patchElement(element, fresh);
  return announceAndDraw(element.parentElement);
}

// Brings the whole page up to date, and says whether that worked. If not, it goes on trying.
// Of a `form` that was saved, the fields that `wereSent` show what the server now has.
export async function refresh(form, wereSent = () => true) {
  const worked = await update(location.href, ["main"], form && { form, wereSent });
  owed = worked ? undefined : () => refresh();
  return worked;
}

// A form that sends all of its values calls this first, so that those that were not touched are the newest.
export async function catchUp() {
  if (!(await refresh())) throw new NoAnswer("This was not sent, because the page could not be brought up to date first. Try again in a moment.");
}

// Goes to another page once it can be reached, so that the browser's own error page never follows a save.
export async function goWhenReachable(url, go) {
  const isReachable = await request("GET", url).then(() => true, (error) => !(error instanceof NoAnswer));
  showStale(!isReachable);
  owed = isReachable ? undefined : () => goWhenReachable(url, go);
  if (isReachable) go();
  return isReachable;
}

// The live regions are taken from this page, or from a lighter one that the first of them names.
async function poll() {
  const regions = all("[data-live]").filter((region) => !region.parentElement.closest("[data-live]"));
  if (regions.length) await update(regions[0].dataset.live || location.href, regions.map((region) => region.id));
}

export async function keepLive() {
  drawCharts(document);
  for (;;) {
    await pause(LIVE_MS);
    if (document.hidden) continue;
    await (owed ?? poll)().catch((error) => {
      showStale(error);
      reportError(error);
    });
  }
}

// A person who is asked to confirm sees the page as it is now.
document.addEventListener("asking", ({ detail }) => detail.waitFor(poll()));
