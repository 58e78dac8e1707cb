// Sends forms to the REST API. docs/writing-forms.md lists the attributes by which a form says how.
import { dropAllDrafts, dropDraft, saveDraft } from "./drafts.js";
import { all, pause, say } from "./elements.js";
import { attempt } from "./errors.js";
import { fields, fieldsOf, isTick, isTouched, queryOf, servedValueOf, setValue, valueOf } from "./fields.js";
import { catchUp, goWhenReachable, prepare, refresh } from "./live.js";
import { Declined, Refusal, address, parsed, refusalAt, request } from "./requests.js";
import { stored } from "./storage.js";

const CAPTURE_POLLS = 45;
const arrival = stored("arrival"); // What the next page is to say, and which field it is to focus.
const ownActions = new WeakMap();
const ticked = (form) => fieldsOf(form).filter((field) => field.name.endsWith("[]") && field.checked);

// Opens a page after a save, and says there what was done.
export async function leave(form, path, done) {
  dropDraft(form);
  if (done) say(done);
  return goWhenReachable(path, () => {
    if (done) arrival.set("say", done);
    location.assign(address(path));
  });
}

function ask(form, question) {
  const filled = question.replace(/\{([\w.]+)\}/g, (whole, name) => (name === "count" ? ticked(form).length : (form.elements[name]?.value ?? whole)));
  if (!confirm(filled)) throw new Declined();
}

function checkTicks(form) {
  const every = all("[data-checks]").find((box) => fieldsOf(form).some((field) => field.name === box.dataset.checks));
  if (every && !ticked(form).length) throw new Refusal(every.dataset.none ?? "Tick at least one.");
}

async function awaitItems(url) {
  for (let poll = 0; poll < CAPTURE_POLLS; poll++) {
    await pause(1000);
    if ((await (await request("GET", url)).json()).items.length) return;
  }
  throw new Refusal("No waveform has come. Check that the node is online.");
}

// The server tells a secret only once, so it is shown before anything else can fail.
function showSecret(result) {
  const box = document.getElementById("secret");
  for (const slot of all("[data-field]", box)) slot.textContent = result[slot.dataset.field];
  Object.assign(box, { hidden: false, tabIndex: -1 }).focus();
}

// A form that could not be refreshed must not look unsaved: one that edits keeps its values, and one that adds is emptied.
function settle(form, method, wereSent) {
  for (const field of fieldsOf(form).filter(wereSent)) {
    if (method === "POST" && !("fresh" in form.dataset)) setValue(field, servedValueOf(field));
    else if (field.options) for (const one of field.options) one.defaultSelected = one.selected;
    else field[isTick(field) ? "defaultChecked" : "defaultValue"] = valueOf(field);
  }
}

async function send(form, submitter) {
  checkTicks(form);
  if ("fresh" in form.dataset) await catchUp();
  const { send, done, go, shows, awaits, still, only, reload, confirm: question } = { ...form.dataset, ...submitter?.dataset };
  const [method, url] = send.split(" ");
  const body = await fields(form, submitter, method === "PATCH");
  form.dispatchEvent(new CustomEvent("sending", { detail: { body, submitter }, bubbles: true }));
  if (!form.noValidate && !submitter?.formNoValidate && !form.reportValidity()) return;
  if (question) ask(form, question);
  const values = new Map(fieldsOf(form).map((field) => [field, String(valueOf(field))]));
  const isLeftOut = ({ name }) => only && name && !only.split(" ").includes(name.replace("[]", ""));
  const wereSent = (field) => values.get(field) === String(valueOf(field)) && !isLeftOut(field);
  const answer = await request(method, url, JSON.stringify(body, only?.split(" ")));
  if (url === "/sign-out") dropAllDrafts();
  dropDraft(form);
  const result = answer.headers.get("Content-Type") === "application/json" && answer.status !== 204 ? await answer.json() : null;
  if (result?.[shows]) showSecret(result);
  if (awaits) await awaitItems(awaits);
  const sent = { result, submitter, done, go };
  form.dispatchEvent(new CustomEvent("sent", { detail: sent, bubbles: true }));
  const said = answer.headers.has("Idempotent-Replayed") ? `The first try had worked. ${sent.done ?? ""}`.trim() : sent.done;
  if (reload) return location.reload();
  if (sent.go && !url.startsWith("/api/")) return location.assign(address(sent.go));
  const isShown = sent.go ? await leave(form, sent.go, said) : still || (await refresh(form, wereSent));
  if (!isShown) settle(form, method, wereSent);
  if (said || !isShown) say(said || "Saved.");
  if (!sent.go && !still) saveDraft(form);
}

async function upload(form, submitter) {
  const [file] = form.elements.file.files;
  const result = document.getElementById("result");
  const query = await queryOf(form, submitter);
  query.set("name", file.name);
  if (submitter?.dataset.confirm) ask(form, submitter.dataset.confirm);
  try {
    const page = await parsed(await request("POST", `${form.dataset.upload}?${query}`, await contentOf(file), "application/octet-stream"));
    result.replaceChildren(...page.body.childNodes);
  } catch (error) {
    if (!result.contains(submitter)) result.replaceChildren(); // A preview stays, so that its button can be pressed again.
    throw error;
  }
  dropDraft(form);
  Object.assign(result, { tabIndex: -1 }).focus({ preventScroll: true });
  result.scrollIntoView({ block: "nearest" });
  prepare(result);
}

// A browser refuses to send a file that has changed since it was chosen, and reports that as it does a dead link.
export async function contentOf(file) {
  const sentence = "This file has changed or moved since you chose it. Choose it again.";
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(refusalAt("file", sentence)));
  return file;
}

async function filter(form, submitter) {
  const url = new URL(`${(form.getAttribute("action") ?? "").split("?")[0]}?${await queryOf(form, submitter)}`, location.href);
  // A time or a number may be refused. That is then said here, and not on a page that has lost the form.
  if (fieldsOf(form).some((field) => field.matches("[type^=date], [data-number]") && isTouched(field))) await request("GET", url.href);
  const { name, value } = document.activeElement;
  if (name && document.activeElement.form === form) arrival.set("focus", { name, value });
  location.assign(url);
}

export function arrive() {
  const [text, focus] = ["say", "focus"].map(arrival.get);
  arrival.names().forEach(arrival.remove);
  if (text) say(text);
  const named = focus ? [...document.getElementsByName(focus.name)].filter((one) => one.type !== "hidden") : [];
  const field = named.find((one) => one.value === focus.value) ?? named[0];
  field?.focus();
  if (field?.selectionStart === 0) field.selectionStart = field.value.length;
}

// A page's own script sends this form. Its `action` is given the form and the button that was pressed.
export const sendWith = (form, action) => ownActions.set(form, action);

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  const action = ownActions.get(form) ?? (form.getAttribute("method") !== "post" ? filter : form.dataset.upload ? upload : send);
  attempt(form, () => action(form, submitter));
});

document.addEventListener("change", ({ target }) => {
  if (target.type === "file") document.getElementById("result")?.replaceChildren(); // Its button would send the new file unseen.
  if ("submits" in target.dataset) target.form.requestSubmit();
  if (target.dataset.checks) for (const box of document.getElementsByName(target.dataset.checks)) box.checked = target.checked;
});

document.addEventListener("click", (event) => {
  const { target } = event;
  // By the second click of a double click, a quick save has put another row's button under the pointer.
  if (event.detail > 1 && target.closest("button")?.type === "submit") event.preventDefault();
  // Browsers report no change when the same file is chosen again, mended.
  if (target.type === "file" && !target.form.ariaBusy) target.value = "";
});

// The answer that is on its way must be about the file that the form shows.
for (const name of ["click", "drop"]) {
  document.addEventListener(name, (event) => event.target.type === "file" && event.target.form.ariaBusy && event.preventDefault());
}
