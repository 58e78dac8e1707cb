// Keeps the page fresh, and says so when it is not.
import { draw } from "./charts.js";
import { all, localTimes, pause } from "./elements.js";
import { patchElement } from "./morph.js";
import { NoAnswer, parsed, request } from "./requests.js";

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

function showStale(isStale) {
  const banner = document.getElementById("stale");
  if (banner) banner.hidden = !isStale;
}

async function update(url, ids, saved) {
  const turn = ++begun;
  const fetched = request("GET", url).then(parsed).catch((error) => error);
  const page = await Promise.race([fetched, pause(PATIENCE_MS).then(() => new NoAnswer())]);
  if (turn < applied && !saved) return true;
  const parts = page instanceof Error ? [null] : ids.map((id) => page.getElementById(id));
  showStale(!parts.every(Boolean));
  if (!parts.every(Boolean)) return false;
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
export async function refresh(saved) {
  const worked = await update(location.href, ["main"], saved);
  owed = worked ? undefined : () => refresh();
  return worked;
}

// Goes to another page once it can be reached, so that the browser's own error page never follows a save.
export async function goWhenReachable(url, go) {
  const isReachable = await request("GET", url).then(() => true, (error) => !(error instanceof NoAnswer));
  showStale(!isReachable);
  owed = isReachable ? undefined : () => goWhenReachable(url, go);
  if (isReachable) go();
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
      showStale(true);
      reportError(error);
    });
  }
}

// A person who is asked to confirm sees the page as it is now.
document.addEventListener("asking", ({ detail }) => detail.waitFor(poll()));
