// Brings the page up to date in place. It compares what the server sent last with what it sends now, and makes only
// those changes. So all that a person or a script has done to the page stays: text, ticks, folds, focus and charts.
import { all, localTimes } from "./elements.js";
import { TYPED, fieldsOf, isTick, isTouched, servedValueOf, setValue, valueOf } from "./fields.js";

const GUARD = "[type=hidden][name^=seen]"; // It tells the server what the person saw when they decided.
const KEYED = "[id], [data-key], form, [name], a[href]";
const shownFor = new WeakMap(); // This has the page's node for each node that the server sent.
const sentFor = new WeakMap();

function link(sent, shown) {
  shownFor.set(sent, shown);
  sentFor.set(shown, sent);
}

function pair(sent, shown) {
  link(sent, shown);
  const own = [...shown.childNodes];
  sent.childNodes.forEach((child, at) => pair(child, own[at]));
  return shown;
}

pair(localTimes(document.body).cloneNode(true), document.body);

// A form is known by its id or its first field, by where it is sent, and by what it is about.
export function formKey(form) {
  const about = all(`[type=hidden]:not(${GUARD})`, form).map((one) => one.value);
  const name = form.getAttribute("id") ?? form.querySelector(TYPED)?.name;
  return [name, form.dataset.key, (form.dataset.send ?? form.dataset.upload)?.split("?")[0], ...about].join(" ");
}

// Two nodes are never taken for each other if this differs.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  if (node.matches("form")) return `FORM ${formKey(node)}`;
  const value = isTick(node) || node.matches("option, button") ? node.getAttribute("value") : "";
  return [node.nodeName, node.id, node.dataset.key, "figure" in node.dataset, node.getAttribute("name"), node.getAttribute("type"), value].join(" ");
}

function firstKey(node) {
  const inner = node.matches?.(KEYED) ? node : node.querySelector?.(KEYED);
  return inner ? identity(inner) + inner.getAttribute("href") : node.className;
}

// Nodes are matched by each of these in turn, and in their order among equals.
const LIKENESSES = [(node) => identity(node) + firstKey(node), (node) => identity(node) + node.className, identity];

function matches(before, after) {
  const found = new Map();
  const free = new Set(before);
  for (const likeness of LIKENESSES) {
    const waiting = new Map();
    for (const node of [...free].reverse()) {
      const key = likeness(node);
      waiting.get(key)?.push(node) ?? waiting.set(key, [node]);
    }
    for (const node of after) {
      const match = !found.has(node) && waiting.get(likeness(node))?.pop();
      if (free.delete(match)) found.set(node, match);
    }
  }
  return [found, free];
}

function patchAttributes(before, after, shown, inUse) {
  if (inUse.has(shown) && before.dataset.send) after.dataset.send = before.dataset.send;
  if (inUse.has(shown.form) && before.matches(GUARD)) after.value = before.value;
  for (const name of new Set([...before.getAttributeNames(), ...after.getAttributeNames()])) {
    const value = after.getAttribute(name);
    if (value === before.getAttribute(name) || (name === "open" && !mayFold(shown, value !== null))) continue;
    value === null ? shown.removeAttribute(name) : shown.setAttribute(name, value);
  }
}

// The server may open a fold, unless that would close another of its group.
const mayFold = (fold, opens) => opens && !all("details[open][name]").some((other) => other.name === fold.name);

function patch(before, after, inUse) {
  const shown = shownFor.get(before);
  link(after, shown);
  if (after.nodeType !== Node.ELEMENT_NODE) {
    if (after.nodeValue !== before.nodeValue) shown.nodeValue = after.nodeValue;
    return;
  }
  patchAttributes(before, after, shown, inUse);
  if ("keep" in after.dataset) return after.replaceChildren(...before.childNodes);
  const [found, gone] = matches(before.childNodes, after.childNodes);
  for (const node of gone) remove(shownFor.get(node));
  const own = new Set([...found.values()].map((node) => shownFor.get(node)));
  const inPlace = [...shown.childNodes].filter((node) => own.has(node));
  for (const node of after.childNodes) {
    if (!found.has(node)) {
      shown.insertBefore(pair(node, document.importNode(node, true)), inPlace[0] ?? null);
      continue;
    }
    patch(found.get(node), node, inUse);
    const at = inPlace.indexOf(shownFor.get(node)); // A script may have taken it away.
    if (at > 0) shown.insertBefore(inPlace[at], inPlace[0]);
    if (at >= 0) inPlace.splice(at, 1);
  }
}

function remove(node) {
  if (node.querySelectorAll) for (const chart of [node, ...all(".js-plotly-plot", node)]) chart.matches(".js-plotly-plot") && Plotly.purge(chart);
  node.remove();
}

// If what had the focus is gone, the keyboard goes on from the nearest part of the page that is left.
function keepFocus(change) {
  const around = [];
  for (let node = document.activeElement; node && node !== document.body; node = node.parentElement) around.push(node);
  change();
  const nearest = around.find((node) => node.isConnected && node.checkVisibility());
  if (!nearest || document.activeElement !== document.body) return;
  if (nearest !== around[0] && nearest.tabIndex < 0) nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

// Makes an element that the server sent like `fresh`. What was typed stays, unless it has just been `saved`.
export function patchElement(root, fresh, saved) {
  const before = sentFor.get(root);
  const isSaved = (field) => saved && field.form === saved.form && saved.wereSent(field);
  const typed = new Map(all(TYPED, root).filter((field) => isTouched(field) && !isSaved(field)).map((field) => [field, valueOf(field)]));
  const inUse = new Set([...document.forms].filter((form) => form !== saved?.form && (form.contains(document.activeElement) || fieldsOf(form).some(isTouched))));
  localTimes(fresh);
  keepFocus(() => patch(before, fresh, inUse));
  before.replaceWith(fresh);
  for (const field of all(TYPED, root)) if (!typed.has(field) && isTouched(field)) setValue(field, servedValueOf(field));
  typed.forEach((value, field) => setValue(field, value));
}
