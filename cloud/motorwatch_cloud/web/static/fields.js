// What a form's fields hold: whether a person has changed them, and the body that they make.
import { Refusal, request } from "./requests.js";

const WRITES_DECIMAL_COMMA = (1.5).toLocaleString().includes(",");
const LOGIN_IN_ADDRESS = /:\/\/[^\s/]*@/;

export const TYPED = "input:not([type=hidden], [type=file], [type=submit], [type=button]), select, textarea";
export const isTick = (field) => field.type === "checkbox" || field.type === "radio";
export const isSecret = (field) => field.type === "password" || "secret" in field.dataset || LOGIN_IN_ADDRESS.test(field.value);
export const fieldsOf = (form) => [...form.elements].filter((field) => field.matches(TYPED));

export function valueOf(field) {
  if (field.multiple && field.options) return [...field.selectedOptions].map((one) => one.value);
  return isTick(field) ? field.checked : field.value;
}

// This is what the server has put in the field.
export function servedValueOf(field) {
  if (!field.options) return isTick(field) ? field.defaultChecked : field.defaultValue;
  const chosen = [...field.options].filter((one) => one.defaultSelected);
  if (field.multiple) return chosen.map((one) => one.value);
  return (chosen.at(-1) ?? [...field.options].find((one) => !one.disabled))?.value ?? "";
}

export function setValue(field, value) {
  if (Array.isArray(value)) for (const one of field.options) one.selected = value.includes(one.value);
  else if (valueOf(field) !== value) field[isTick(field) ? "checked" : "value"] = value;
}

export function isTouched(field) {
  const [now, served] = [valueOf(field), servedValueOf(field)];
  // A browser drops the seconds of a time when they are zero.
  return field.type === "datetime-local" ? Date.parse(now) !== Date.parse(served) && now !== served : String(now) !== String(served);
}

// Has the server read the numbers that were typed, and returns them by their fields. An empty field has none.
export async function readNumbers(inputs) {
  const filled = [...inputs].filter((input) => input.value.trim());
  const isServed = (input) => !isTouched(input) && Number.isFinite(Number(input.dataset.stored ?? input.value));
  const numbers = new Map(filled.filter(isServed).map((input) => [input, Number(input.dataset.stored ?? input.value)]));
  const typed = filled.filter((input) => !numbers.has(input));
  if (!typed.length) return numbers;
  const texts = typed.map(({ value, dataset }) => ({
    text: value,
    kept_unit: dataset.unit,
    point_may_group: WRITES_DECIMAL_COMMA || dataset.number === "large",
  }));
  const read = await (await request("POST", "/numbers", JSON.stringify(texts))).json();
  const errors = typed.map((field, at) => ({ field, sentence: read[at].error })).filter((one) => one.sentence);
  if (errors.length) throw new Refusal(errors[0].sentence, errors);
  typed.forEach((input, at) => numbers.set(input, read[at].number));
  return numbers;
}

function sentValueOf(field, numbers) {
  if (numbers.has(field)) return numbers.get(field);
  if (isTick(field) && !field.checked) return false;
  if (field.multiple && field.options) return valueOf(field);
  if (!field.value.trim()) return null;
  if ("json" in field.dataset) return JSON.parse(field.value);
  return field.type === "datetime-local" ? new Date(field.value).toISOString() : field.value.trim();
}

// Returns the fields that have a say, each as its name and value. An empty field is null.
export async function entries(form, submitter) {
  const named = [...form.elements].filter((field) => field.name && !field.matches(":disabled") && (field.matches(`${TYPED}, [type=hidden]`) || field === submitter));
  const numbers = await readNumbers(named.filter((field) => "number" in field.dataset));
  return named.map((field) => ({
    name: field.name,
    value: sentValueOf(field, numbers),
    isOff: isTick(field) && !field.checked,
    isChanged: field === submitter || (field.type !== "hidden" && isTouched(field)),
    isRadio: field.type === "radio",
  }));
}

function put(body, name, value) {
  const path = name.split(".");
  const last = path.pop();
  const isIndex = (part) => /^\d+$/.test(part);
  const holder = path.reduce((outer, part, at) => (outer[part] ??= isIndex(path[at + 1] ?? last) ? [] : {}), body);
  if (last.endsWith("[]")) (holder[last.slice(0, -2)] ??= []).push(...[value ?? []].flat());
  else holder[last] = value;
}

// `a.b` makes an object, and `a.0.b` and `a[]` make lists. An empty field is left out.
// With `onlyChanged`, a field that was emptied is null, and a list is sent whole if any part of it was changed.
export async function fields(form, submitter, onlyChanged = false) {
  const found = await entries(form, submitter);
  const listOf = ({ name }) => name.match(/^(.*?)(\.\d+(\.|$)|\[\]$)/)?.[1];
  const changedLists = new Set(found.filter((one) => one.isChanged).map(listOf));
  const body = {};
  for (const one of found) {
    const isGiven = one.value !== null && !one.isOff;
    if (!onlyChanged) isGiven && put(body, one.name, one.value);
    else if (!listOf(one)) one.isChanged && !(one.isRadio && one.isOff) && put(body, one.name, one.value);
    else if (changedLists.has(listOf(one)) && (isGiven || one.name.endsWith("[]"))) put(body, one.name, isGiven ? one.value : null);
  }
  return body;
}

export async function queryOf(form, submitter) {
  const given = (await entries(form, submitter)).filter((one) => one.value !== null && !one.isOff);
  return new URLSearchParams(given.flatMap(({ name, value }) => [value].flat().map((one) => [name, one])));
}
