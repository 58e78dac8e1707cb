// Sends forms to the REST API, keeps lists fresh, draws charts, and shows times in the reader's zone.
import { draw } from "./charts.js";

const LIVE_MS = 4000;
const CAPTURE_POLLS = 45;
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Motorwatch may be served under a sub-path. This file is in its folder `static`.
const ROOT = new URL("..", import.meta.url).pathname.slice(0, -1);
export const address = (path) => (path.startsWith("/") ? ROOT + path : path);

export async function request(method, url, body, type = "application/json", options = {}) {
  const headers = { "X-Requested-With": "motorwatch", "Content-Type": type };
  const answer = await fetch(address(url), { method, body, headers, ...options }).catch(() => {
    throw new Error("Motorwatch cannot be reached.");
  });
  if (answer.status === 401) location.reload();
  if (!answer.ok) throw new Error((await answer.json().catch(() => ({}))).detail ?? answer.statusText);
  return answer;
}

export const parsed = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");

export function say(text) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  setTimeout(() => toast.textContent === text && (toast.textContent = ""), 6000);
}

export function localTimes(root) {
  for (const time of all("time", root)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  for (const input of all("input[data-zone]", root)) input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const input of all("input[data-time]", root)) {
    const time = new Date(input.dataset.time);
    input.value = new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  }
  return root;
}

export async function prepare(root) {
  for (const element of all("[data-figure]", localTimes(root))) {
    await draw(element);
    await pause(0);
  }
}

// Runs a form's action, and shows in the form why it failed.
export async function attempt(form, action) {
  if (form.ariaBusy) return;
  form.querySelector(".error")?.remove();
  form.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    (form.querySelector("[data-errors]") ?? form).append(Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: error.message.replace(/^body: /, "") }));
  }
  form.ariaBusy = null;
}

export async function refresh() {
  const main = (await parsed(await request("GET", location.href))).querySelector("main");
  all(".js-plotly-plot").forEach((element) => Plotly.purge(element));
  document.querySelector("main").replaceWith(main);
  prepare(main);
}

// Replaces each live region with the one of the same id on this page, or on a lighter one that it names.
async function keepLive() {
  for (;;) {
    await pause(LIVE_MS);
    if (document.hidden) continue;
    const fresh = request("GET", all("[data-live]")[0].dataset.live || location.href).then(parsed);
    const page = await Promise.race([fresh.catch(() => null), pause(4 * LIVE_MS)]);
    document.getElementById("stale").hidden = Boolean(page);
    for (const region of page ? all("[data-live]") : []) {
      const next = localTimes(page.getElementById(region.id));
      const focused = region.contains(document.activeElement) && document.activeElement.href;
      if (next.innerHTML === region.innerHTML) continue;
      region.replaceWith(next);
      all("a", next).find((link) => link.href === focused)?.focus({ preventScroll: true });
    }
  }
}

// An empty field is null where it was emptied, and otherwise left out. PATCH takes only what was changed.
// Fields whose name ends in [] make a list.
export function fields(form, submitter, onlyChanged) {
  const body = {};
  for (const [name, text] of new FormData(form, submitter)) {
    if (name.endsWith("[]")) {
      (body[name.slice(0, -2)] ??= []).push(text);
      continue;
    }
    const input = form.elements[name];
    const before = input.options ? all("option", input).find((one) => one.defaultSelected)?.value : input.defaultValue;
    if (text instanceof File || (onlyChanged ? text === (before ?? "") : text === "")) continue;
    const typed = input.type === "datetime-local" ? new Date(text).toISOString() : text.trim() || null;
    const value = input.matches?.("[data-json]") ? JSON.parse(text) : typed;
    const [outer, inner] = name.split(".");
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  return body;
}

async function awaitItems(url) {
  for (let poll = 0; poll < CAPTURE_POLLS; poll++) {
    await pause(1000);
    if ((await (await request("GET", url)).json()).items.length) return;
  }
  throw new Error("No waveform has come. Check that the node is online.");
}

async function send(form, submitter) {
  const { send, done, go, shows, awaits, still, only } = { ...form.dataset, ...submitter?.dataset };
  const [method, url] = send.split(" ");
  const body = fields(form, submitter, method === "PATCH");
  if (form.querySelector("[data-checks]") && !body.motors) throw new Error("Tick at least one motor.");
  const answer = await request(method, url, JSON.stringify(body, only?.split(" ")));
  if (awaits) await awaitItems(awaits);
  if (go) {
    const next = new URL(new URLSearchParams(location.search).get("next") ?? "", location.origin);
    const wanted = location.search.includes("next=") && next.origin === location.origin;
    return location.assign(new URL(location.origin + address(wanted ? next.pathname + next.search : go)));
  }
  if (!still) await refresh();
  if (done) say(done);
  const result = shows && (await answer.json());
  if (result?.[shows]) {
    // A secret that the server tells only once.
    const box = document.getElementById("secret");
    all("[data-field]", box).forEach((slot) => (slot.textContent = result[slot.dataset.field]));
    box.hidden = false;
    box.scrollIntoView({ block: "nearest" });
  }
}

async function upload(form, submitter) {
  const [file] = form.elements.file.files;
  const query = new URLSearchParams({ name: file.name, ...fields(form, submitter) });
  const result = document.getElementById("result");
  try {
    const page = await parsed(await request("POST", `${form.dataset.upload}?${query}`, file, "application/octet-stream"));
    result.replaceChildren(...page.body.childNodes);
  } catch (error) {
    result.replaceChildren();
    throw error;
  }
  result.scrollIntoView({ block: "nearest" });
  await prepare(result);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  if (form.method === "get") return location.assign(`?${new URLSearchParams(fields(form))}`);
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  await attempt(form, () => (form.dataset.upload ? upload : send)(form, submitter));
});

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  if (target.dataset.checks) all(`[name="${target.dataset.checks}"]`).forEach((box) => (box.checked = target.checked));
});
// A fold fetches its charts when it is first opened. The event does not bubble, so it is captured.
document.addEventListener("toggle", async ({ target: fold }) => {
  const content = fold.lastElementChild;
  if (!fold.open || !fold.dataset.fetch || content.hasChildNodes()) return;
  try {
    content.replaceChildren(...(await parsed(await request("GET", fold.dataset.fetch))).body.childNodes);
    await prepare(content);
  } catch (error) {
    fold.open = false;
    say(error.message);
  }
}, true);
// Browsers report no change when the same file is chosen again, mended.
document.addEventListener("click", ({ target }) => {
  if (target.type === "file") target.value = "";
  if (target.id === "print") print();
});

prepare(document);
if (document.querySelector("[data-live]")) keepLive();
