// Acts on the ticked alerts of a list, and tells which of them were left alone.
import { all, element } from "./elements.js";
import { address } from "./pages.js";

const seen = new WeakMap(); // This has the version that each alert had when it was ticked.
const byId = (id) => document.getElementById(id);
const boxes = () => all("[name=alert]");
const ticked = () => boxes().filter((box) => box.checked);
const openers = () => all("#tick-actions [aria-controls]");
const alertsInWords = (count) => `${count} alert${count === 1 ? "" : "s"}`;
let lastClicked;

function tick(box, isTicked) {
  box.checked = isTicked;
  if (!isTicked) seen.delete(box);
  else if (!seen.has(box)) seen.set(box, box.dataset.version);
}

function openForm(opener) {
  for (const one of openers()) {
    one.ariaExpanded = String(one === opener);
    byId(one.getAttribute("aria-controls")).hidden = one !== opener;
  }
}

function showCount() {
  const count = ticked().length;
  Object.assign(byId("tick-all"), { checked: count > 0 && count === boxes().length, indeterminate: count > 0 && count < boxes().length });
  const critical = ticked().filter((box) => box.dataset.severity === "critical").length;
  const ofThem = critical ? ` (${critical} critical)` : ""; // The ticked rows may be out of sight.
  const text = `${count || "None"} ticked${ofThem}`;
  if (byId("tick-count").value !== text) byId("tick-count").value = text;
  byId("tick-actions").disabled = !count;
  byId("tick-close").dataset.confirm = `Close ${alertsInWords(count)}${ofThem} with this verdict? That cannot be undone.`;
  if (!count) openForm(null);
}

function showNotDone(outcome, notDone, names) {
  const items = notDone.map(({ id, reason }) => {
    const item = element("li");
    item.append(element("a", { href: address(`/alerts/${id}`), textContent: names.get(id) }), `. ${reason}`);
    return item;
  });
  const list = element("ul");
  list.append(...items);
  byId("not-done").replaceChildren(element("b", { textContent: outcome }), list);
  byId("not-done").hidden = !notDone.length;
}

function listen() {
  let names;
  document.addEventListener("click", ({ target, shiftKey }) => {
    if (openers().includes(target)) {
      openForm(target.ariaExpanded === "true" ? null : target);
      byId(target.getAttribute("aria-controls")).elements[0].focus();
    } else if (target.id === "tick-all") {
      for (const box of boxes()) tick(box, target.checked);
      showCount();
    } else if (target.name === "alert") {
      const from = shiftKey && lastClicked?.isConnected ? lastClicked : target;
      const [first, last] = [from, target].map((box) => boxes().indexOf(box)).sort((one, other) => one - other);
      for (const box of boxes().slice(first, last + 1)) tick(box, target.checked);
      lastClicked = target;
      showCount();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.name === "alert") {
      event.preventDefault();
      byId("tick-actions").querySelector("button").focus();
    } else if (event.key === "Escape" && byId("ticked").contains(event.target)) {
      openers().find((one) => one.ariaExpanded === "true")?.focus();
      openForm(null);
    }
  });
  byId("ticked").addEventListener("sending", ({ detail }) => {
    detail.body.alerts = ticked().map((box) => ({ id: Number(box.value), seen: seen.get(box) }));
    names = new Map(ticked().map((box) => [Number(box.value), box.ariaLabel]));
  });
  byId("ticked").addEventListener("sent", ({ target: form, detail }) => {
    const { done, not_done: notDone } = detail.result;
    const leftAlone = notDone.length ? `, and left ${notDone.length} alone` : "";
    detail.done = `${form.dataset.did} ${alertsInWords(done.length)}${leftAlone}.`;
    for (const box of boxes()) if (names.has(Number(box.value))) tick(box, false);
    showNotDone(detail.done, notDone, names);
    byId(notDone.length ? "not-done" : "tick-all").focus({ preventScroll: true });
    // The refresh that follows moves the rows, and the page with them.
    if (notDone.length) document.addEventListener("refreshed", () => byId("not-done").scrollIntoView({ block: "nearest" }), { once: true });
    showCount();
  });
  document.addEventListener("refreshed", showCount);
  // A browser that goes back in its history ticks the boxes again, without what was seen then.
  addEventListener("pageshow", () => {
    for (const box of boxes()) box.checked = seen.has(box);
    showCount();
  });
}

if (byId("ticked")) listen();
