// Adds and removes the rows of a train's form, offers each row the shafts that there are, and saves it whole.
import { Refusal, all, attempt, fields, keepRows, leave, request } from "./pages.js";

const MOTOR = "motor";
const form = document.getElementById("train");
const lists = all("[data-list]", form);
const rows = () => all("[data-kind]", form);
const served = rows();
const madeBy = (row) => row.querySelector("[data-makes]");
const drives = () => rows().filter(madeBy);
const listOf = (kind) => lists[Number(kind === "point")];
// A row is tied to the drive that makes its shaft, and not to that shaft's name, so it follows a change of name.
const sitsOn = new WeakMap();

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

const newRow = (kind) => document.getElementById(`new-${kind}`).content.firstElementChild.cloneNode(true);

function add(kind) {
  const row = newRow(kind);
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
  const sentence = again < 0 ? "" : "This point is listed twice.";
  if (sentence) throw new Refusal(sentence, [{ field: `points.${again}.name`, sentence }]);
  const body = { train, points: Object.fromEntries(points.map(({ name = "", shaft }) => [name, { shaft }])) };
  await request("PATCH", `/api/v1${form.dataset.motor}`, JSON.stringify(body));
  await leave(form, `${form.dataset.motor}/setup`, "Saved.");
}

function layout() {
  const placeOf = (drive) => (drive === MOTOR ? MOTOR : rows().indexOf(drive));
  return rows().map((row) => ({ kind: row.dataset.kind, from: served.indexOf(row), on: placeOf(sitsOn.get(row)) }));
}

function restore(saved) {
  const built = saved.map(({ kind, from }) => (served[from]?.dataset.kind === kind ? served[from] : newRow(kind)));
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
form.addEventListener("submit", (event) => {
  event.preventDefault();
  event.stopPropagation();
  attempt(form, save);
});

for (const row of served) {
  const { shaft } = row.querySelector("[data-shaft]").dataset;
  sitsOn.set(row, drives().find((drive) => madeBy(drive).value === shaft) ?? MOTOR);
}
arrange();
const asServed = JSON.stringify(layout());
keepRows(form, { save: () => (JSON.stringify(layout()) === asServed ? undefined : layout()), restore });
