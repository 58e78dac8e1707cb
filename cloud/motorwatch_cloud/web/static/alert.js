// Keeps an alert's page in step with the alert: its charts, what its reader has seen, and what they have written.
import { refresh, say } from "./pages.js";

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

// A colleague may close the alert, or it may clear, while its form is being filled in. The words then become a comment.
const written = new Set();
document.addEventListener("input", ({ target }) => target.matches("#alert-actions :is([name=comment], [name=reason])") && written.add(target));
document.addEventListener("sent", ({ target }) => [...target.elements].forEach((field) => written.delete(field)));
document.addEventListener("refreshed", () => {
  for (const field of written) {
    if (field.isConnected || !written.delete(field) || !field.value) continue;
    const comment = document.querySelector("#alert-history textarea");
    comment.value = `${comment.value}\n${field.value}`.trim();
    comment.dispatchEvent(new Event("input", { bubbles: true }));
    say("The alert has changed. What you wrote is now in the field for a comment, and is not saved yet.");
  }
});
