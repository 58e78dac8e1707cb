// Keeps the charts of an alert's page in step with it, and remembers the alert as its reader has seen it.
import { refresh } from "./pages.js";

const head = () => document.getElementById("alert-head").dataset;
const SEEN = /seen=.*/;
let drawn = head().shows;
let seen = head().version;

// The live parts have no charts.
document.addEventListener("refreshed", () => {
  if (head().shows === drawn) return;
  drawn = head().shows;
  refresh();
});

// A change that the page has taken up by itself may be scrolled out of sight, so it does not count as seen.
document.addEventListener("submit", ({ target: { dataset } }) => {
  if (dataset.send) dataset.send = dataset.send.replace(SEEN, `seen=${seen}`);
}, true);

document.addEventListener("sent", ({ target, detail }) => {
  if (SEEN.test(target.dataset.send)) seen = detail.result.version;
}, true);
