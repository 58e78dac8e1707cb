// Shows why a form was refused, beside the fields that are at fault.
import { all, element, say, unfold } from "./elements.js";
import { TYPED } from "./fields.js";
import { Declined, Refusal } from "./requests.js";

const shown = new WeakMap(); // This has the notes of each form, with the field of each.
let count = 0;

const partsOf = (field) => (field.dataset.fieldName ?? field.name).split(".");

// An error about `train.1.belt.ratio` is shown at `train.1.ratio`, or else at `train.1` or `train`.
function fieldNamed(form, name) {
  const [first, ...rest] = name.split(".");
  const isWithin = ([own, ...others], at = 0) => own === first && others.every((part) => (at = rest.indexOf(part, at) + 1));
  const candidates = [...all("[data-field-name]", form), ...[...form.elements].filter((one) => one.matches(`${TYPED}, [type=file]`))];
  return candidates.filter((one) => !one.closest("[hidden]") && isWithin(partsOf(one))).sort((a, b) => partsOf(b).length - partsOf(a).length)[0];
}

const labelOf = (field) => field?.ariaLabel ?? [...(field?.labels?.[0]?.childNodes ?? [])].find((node) => node.nodeValue?.trim())?.nodeValue.trim();

// The server writes names and examples between backticks. A field's name becomes its label.
function inPageWords(form, sentence) {
  return sentence.replace(/`([^`]+)`|(?<![\w'"./-])[a-z]+(?:_[a-z]+)+(?![\w'"/-])/g, (whole, quoted) => {
    const label = labelOf(fieldNamed(form, quoted ?? whole)) || quoted;
    return label ? `“${label}”` : whole;
  });
}

function note(form, sentence, field) {
  const own = element(field ? "span" : "p", { className: "error", role: "alert", id: `error-${++count}`, textContent: inPageWords(form, sentence) });
  if (!field) (form.querySelector("[data-errors]") ?? form).append(own);
  else if (field.type === "checkbox" || field.type === "radio") (field.closest("fieldset") ?? field.closest("label") ?? field).after(own);
  else if (field.matches("input, select, textarea")) field.after(own);
  else field.append(own);
  field?.setAttribute("aria-invalid", "true");
  field?.setAttribute("aria-describedby", `${field.getAttribute("aria-describedby") ?? ""} ${own.id}`.trim());
  unfold(own);
  return { own, field };
}

function clearErrors(form, onlyOf) {
  for (const { own, field } of (shown.get(form) ?? []).filter((one) => !onlyOf || one.field === onlyOf)) {
    own.remove();
    field?.removeAttribute("aria-invalid");
    field?.setAttribute("aria-describedby", field.getAttribute("aria-describedby").replace(own.id, "").trim());
  }
}

// An error that is about no field, or only about the file, goes to the last field that it names.
function fieldOf(form, { field, beside, sentence }) {
  if (field instanceof Element) return field;
  const named = [...sentence.matchAll(/`(\w+)`/g)].map(([, name]) => fieldNamed(form, name)).findLast(Boolean);
  const own = field && fieldNamed(form, beside ?? field);
  return (field === "file" || !own ? named : own) ?? own;
}

function showErrors(form, error) {
  const given = error.errors?.length ? error.errors : [{ sentence: error.message, field: error instanceof Refusal && "file" }];
  const errors = given.map((one) => ({ sentence: one.sentence, field: fieldOf(form, one) }));
  const placed = errors.filter((one) => one.field);
  // A value that fits none of several kinds has an error for each. The first says enough.
  const notes = placed.filter((one, at) => placed.findIndex(({ field }) => field === one.field) === at).map(({ sentence, field }) => note(form, sentence, field));
  if (!placed.length || placed.length < errors.length) notes.push(note(form, error.message));
  shown.set(form, notes);
  notes[0].field?.focus({ preventScroll: true });
  notes[0].own.scrollIntoView({ block: "nearest" });
}

// Runs a form's action, unless one is under way, and shows in the form why it failed.
export async function attempt(form, action) {
  if (form.ariaBusy) return;
  clearErrors(form);
  say(""); // An earlier "Saved." must not stand beside this try's error.
  form.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Declined)) form.isConnected ? showErrors(form, error) : say(error.message);
  }
  form.ariaBusy = null;
}

document.addEventListener("input", ({ target }) => target.form && clearErrors(target.form, target));
