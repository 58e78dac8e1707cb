// Adds and removes the rows of a train's form, offers each row the shafts that there are, and saves it whole.
import { isTouched } from "./fields.js";
import { all, fields, keepRows, leave, refusalAt, request, sendWith } from "./pages.js";

const MOTOR = "motor";
const form = document.getElementById("train");
const lists = all("[data-list]", form);
const rows = () => all("[data-kind]", form);
const madeBy = (row) => row.querySelector("[data-makes]");
const drives = () => rows().filter(madeBy);
const listOf = (kind) => lists[Number(kind === "point")];
// A row is tied to the drive that makes its shaft, and not to that shaft's name, so it follows a change of name.
const sitsOn = new WeakMap();
// A draft holds each row as it first stood, and the version that it began from. So a train that a colleague has
// saved since is not mixed into it, and saving asks before it replaces that.
const markupOf = new WeakMap(rows().map((row) => [row, row.outerHTML]));

function offerShafts(row) {
  const choices = [MOTOR, ...drives().filter((drive) => drive !== row)];
  const options = choices.map((drive) => {
    const name = drive === MOTOR ? MOTOR : madeBy(drive).value.trim();
    const isChosen = drive === sitsOn.get(row);
    return Object.assign(new Option(name, name, isChosen, isChosen), { drive });
  });
  // What sat behind a drive that was removed must not land on the motor unseen.
  if (!choices.includes(sitsOn.get(row))) options.unshift(new Option("Choose a shaft", "", true, true));
  row.querySelector("[data-shaft]").replaceChildren(...options);
}

function showWay(select) {
  for (const one of all("[data-way]", select.closest("[data-kind]"))) one.hidden = one.disabled = one.dataset.way !== select.value;
}

function arrange() {
  for (const list of lists) {
    [...list.children].forEach((row, at) => {
      row.dataset.fieldName = `${list.dataset.list}.${at}`;
      for (const field of all("[name]", row)) field.name = field.name.replace(/\d+/, at);
    });
    for (const button of all("[data-add]", list.parentElement)) button.disabled = list.children.length >= list.dataset.most;
  }
  rows().forEach(offerShafts);
  all("[data-ways]", form).forEach(showWay);
}

function newRow(markup) {
  const row = document.createRange().createContextualFragment(markup).firstElementChild;
  markupOf.set(row, markup);
  return row;
}

function add(kind) {
  const row = newRow(document.getElementById(`new-${kind}`).innerHTML);
  sitsOn.set(row, drives().at(-1) ?? MOTOR);
  const taken = drives().map((drive) => madeBy(drive).value);
  const names = ["driven", ...taken.map((_, at) => `shaft_${at + 3}`)];
  if (madeBy(row)) madeBy(row).value = names.find((name) => !taken.includes(name));
  listOf(kind).append(row);
  arrange();
  row.querySelector("select, input:not([hidden])").focus();
}

function remove(row) {
  const list = row.parentElement;
  const next = row.nextElementSibling?.querySelector("select, input:not([hidden])");
  row.remove();
  arrange();
  (next ?? list.parentElement.querySelector("[data-add]")).focus();
}

async function save() {
  const { train = [], points = [] } = await fields(form);
  const again = points.findIndex(({ name }, at) => points.findIndex((other) => other.name === name) < at);
  if (again >= 0) throw refusalAt(`points.${again}.name`, "This point is listed twice.");
  const body = { train, points: Object.fromEntries(points.map(({ name = "", shaft }) => [name, { shaft }])) };
  await request("PATCH", `/api/v1${form.dataset.motor}?seen=${form.dataset.seen}`, JSON.stringify(body));
  await leave(form, `${form.dataset.motor}/setup`, "Saved.");
}

function layout() {
  const placeOf = (drive) => (drive === MOTOR ? MOTOR : rows().indexOf(drive));
  return { seen: form.dataset.seen, rows: rows().map((row) => ({ markup: markupOf.get(row), on: placeOf(sitsOn.get(row)) })) };
}

function restore({ seen, rows: saved }) {
  const built = saved.map(({ markup }) => newRow(markup));
  form.dataset.seen = seen;
  lists.forEach((list) => list.replaceChildren(...built.filter((row) => listOf(row.dataset.kind) === list)));
  built.forEach((row, at) => sitsOn.set(row, saved[at].on === MOTOR ? MOTOR : built[saved[at].on]));
  arrange();
}

function follow({ target }) {
  const row = target.closest("[data-kind]");
  if ("ways" in target.dataset) showWay(target);
  if ("makes" in target.dataset) rows().forEach(offerShafts);
  if ("shaft" in target.dataset) sitsOn.set(row, target.selectedOptions[0]?.drive);
}

form.addEventListener("input", follow);
form.addEventListener("change", follow);
form.addEventListener("click", ({ target }) => {
  if (target.dataset.add) add(target.dataset.add);
  if ("remove" in target.dataset) remove(target.closest("[data-kind]"));
});
sendWith(form, save);

for (const row of rows()) {
  const { shaft } = row.querySelector("[data-shaft]").dataset;
  sitsOn.set(row, drives().find((drive) => madeBy(drive).value === shaft) ?? MOTOR);
}
arrange();
const asServed = JSON.stringify(layout());
const isChanged = () => JSON.stringify(layout()) !== asServed || all("input, select", form).some(isTouched);
keepRows(form, { save: () => (isChanged() ? layout() : undefined), restore });
