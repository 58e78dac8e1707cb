// Keeps what was typed and not saved, over a reload or a new sign-in. Secrets and files are never kept.
import { all, element, unfold } from "./elements.js";
import { fieldsOf, isSecret, isTick, isTouched, servedValueOf, setValue, valueOf } from "./fields.js";
import { formKey } from "./morph.js";
import { stored } from "./storage.js";

const drafts = stored("draft");
const offered = new WeakSet();
const rowsOf = new WeakMap();
const person = document.body.dataset.person;
const isDrafted = (form) => person && form?.getAttribute("method") === "post";
const hasTyping = (form) => fieldsOf(form).some(isTouched) || Boolean(rowsOf.get(form)?.save());

// A page's filters are left out, so that a search keeps what was typed beside it.
function nameOf(form) {
  const query = new URLSearchParams(location.search);
  for (const field of all("form:not([method=post]) [name]:not([type=hidden])")) query.delete(field.name);
  return JSON.stringify([person, location.pathname, String(query), formKey(form)]);
}

function keptFields(form) {
  const counts = {};
  return fieldsOf(form).filter((field) => !isSecret(field) && !("checks" in field.dataset)).map((field) => {
    const name = `${field.name || field.id || field.dataset.setting || ""} ${isTick(field) ? field.value : (field.dataset.unit ?? "")}`; // A number is never restored in another unit.
    return [`${name} ${(counts[name] = (counts[name] ?? 0) + 1)}`, field];
  });
}

export function dropDraft(form) {
  drafts.remove(nameOf(form));
  form.querySelector(".draft")?.remove();
}

export const dropAllDrafts = () => drafts.names().forEach(drafts.remove);

export function saveDraft(form) {
  if (!isDrafted(form) || !form.isConnected) return;
  const typed = keptFields(form).filter(([, field]) => isTouched(field)).map(([name, field]) => [name, valueOf(field)]);
  const rows = rowsOf.get(form)?.save();
  if (typed.length || rows) drafts.set(nameOf(form), { typed: Object.fromEntries(typed), rows });
  else dropDraft(form);
}

function discard(form, click) {
  click.stopPropagation(); // The click would otherwise save the rows as a draft again.
  const hadRows = drafts.get(nameOf(form))?.rows;
  for (const field of fieldsOf(form)) fill(field, servedValueOf(field));
  dropDraft(form);
  if (hadRows) location.reload();
  else fieldsOf(form)[0]?.focus();
}

function fill(field, value) {
  if (String(valueOf(field)) === String(value)) return;
  setValue(field, value);
  if (!("submits" in field.dataset)) field.dispatchEvent(new Event("change", { bubbles: true }));
}

function restore(form) {
  const draft = isDrafted(form) && drafts.get(nameOf(form));
  if (!draft) return;
  if (draft.rows) rowsOf.get(form)?.restore(draft.rows);
  for (const [name, field] of keptFields(form)) if (name in draft.typed) fill(field, draft.typed[name]);
  if (!hasTyping(form)) return dropDraft(form);
  const button = element("button", { type: "button", className: "plain", textContent: "Discard", onclick: (click) => discard(form, click) });
  const notice = element("p", { className: "notice draft bar", role: "status" });
  notice.append("What you entered here earlier is not saved yet. ", button);
  form.querySelector(".draft")?.remove();
  form.append(notice);
  unfold(form);
}

export function restoreDrafts() {
  for (const form of [...document.forms].filter((one) => !offered.has(one))) {
    offered.add(form);
    restore(form);
  }
}

// For a form whose rows a script adds and removes. `save()` describes the rows as JSON, or returns nothing while
// they are as the server sent them. `restore(saved)` builds them again, and their fields are then filled in.
export function keepRows(form, rows) {
  rowsOf.set(form, rows);
  if (offered.has(form)) restore(form);
}

// Says whether leaving the page would lose something that no draft holds.
export function holdsMoreThanDrafts() {
  const secrets = all("input, textarea").some((field) => field.value && (field.type === "file" || (isSecret(field) && isTouched(field))));
  return secrets || document.getElementById("secret")?.hidden === false;
}

document.addEventListener("input", ({ target }) => saveDraft(target.form));
document.addEventListener("change", ({ target, isTrusted }) => isTrusted && saveDraft(target.form));
// A button that removes its own row has no form any more by the time that this hears of it.
document.addEventListener("click", (event) => event.composedPath().filter((one) => rowsOf.has(one)).forEach(saveDraft));
document.addEventListener("refreshed", restoreDrafts);
