// Turns the form of an input into its settings, and saves, tries or previews them.
import { all, catchUp, keepRows, leave, localTimes, parsed, pause, readNumbers, refusalAt, request, sendWith } from "./pages.js";

const TRIAL_POLL_MS = 1000;
const form = document.getElementById("input");
let trial; // This is the name under which a trial of this page runs.

// The name becomes a part of an address, where the server would never see these.
function name() {
  const text = document.getElementById("name").value.trim();
  if (/\/|^\.\.?$/.test(text)) throw refusalAt("name", "A name cannot have a slash, or be only dots.");
  return encodeURIComponent(text);
}

function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text; // The server says what is wrong with it.
  }
}

function value(control, numbers) {
  const { value: text, dataset: { widget } } = control;
  if (widget === "number") return numbers.get(control);
  if (widget === "secret" || widget === "lines") return text;
  if (widget === "text") return text.trim();
  if (widget === "list" && !text.trim().startsWith("[")) return text.trim().split(/[\s;]+|,\s+/).map(jsonOrText);
  return jsonOrText(text.trim());
}

function values(root, numbers) {
  return Object.fromEntries(all("[data-setting]", root).filter((one) => one.value.trim()).map((one) => [one.dataset.setting, value(one, numbers)]));
}

// Each row and cell is named as the server's errors will name it.
function rows(table, numbers) {
  const found = new Map();
  for (const row of all("[data-row]", table)) {
    const field = row.querySelector("[data-name]");
    const [key, cells] = [field.value.trim(), values(row, numbers)];
    field.dataset.fieldName = `${table.dataset.table}.${key}`;
    for (const cell of all("[data-setting]", row)) cell.dataset.fieldName = `${field.dataset.fieldName}.${cell.dataset.setting}`;
    if (found.has(key)) throw refusalAt(field, "Another row has this name.");
    if (key || Object.keys(cells).length) found.set(key, cells);
  }
  return [...found];
}

async function settings() {
  const numbers = await readNumbers(all("[data-number]", form));
  const forgotten = all("[data-forgets]:checked", form).map((box) => [box.dataset.forgets, null]);
  const tables = all("[data-table]", form).map((table) => [table.dataset.table, rows(table, numbers)]).filter(([, own]) => own.length);
  return {
    kind: form.dataset.kind,
    enabled: document.getElementById("enabled").checked,
    ...Object.fromEntries(forgotten),
    ...values(form.querySelector("[data-settings]"), numbers),
    ...Object.fromEntries(tables.map(([setting, own]) => [setting, Object.fromEntries(own)])),
  };
}

async function show(answer) {
  const [result, fresh] = [document.getElementById("result"), localTimes((await parsed(answer)).body)];
  if (fresh.innerHTML !== result.innerHTML) result.replaceChildren(...fresh.childNodes);
}

function endTrial() {
  if (trial) request("DELETE", `/api/v1/inputs/${trial}/trial`, undefined, undefined, { keepalive: true }).catch(() => {});
  trial = undefined;
}

async function followTrial() {
  for (;;) {
    await pause(TRIAL_POLL_MS);
    const answer = trial && (await request("GET", `/setup/inputs/trial?name=${trial}`).catch(() => null));
    if (answer && trial) await show(answer);
  }
}

async function startTrial() {
  if (trial !== name()) endTrial();
  await request("PUT", `/api/v1/inputs/${name()}/trial`, JSON.stringify(await settings()));
  trial = name();
  await show(await request("GET", `/setup/inputs/trial?name=${trial}`));
  document.getElementById("result").scrollIntoView({ block: "nearest" });
}

async function save() {
  const query = "new" in form.dataset ? "?replace=false" : "";
  if (!query) await catchUp();
  await request("PUT", `/api/v1/inputs/${name()}${query}`, JSON.stringify(await settings()));
  if (trial === name()) trial = undefined; // Saving has ended it.
  await leave(form, "/setup/inputs", "Saved.");
}

async function preview({ elements: { topic, payload } }) {
  const sample = { settings: await settings(), topic: topic.value.trim(), payload: payload.value };
  const answer = await request("POST", `/setup/inputs/preview?name=${name() || "new"}`, JSON.stringify(sample));
  endTrial();
  await show(answer);
}

sendWith(form, (_, button) => (button.value === "save" ? save() : startTrial()));
for (const own of all("#sample")) sendWith(own, preview);

function addRow(table) {
  const template = table.querySelector("template");
  template.before(template.content.cloneNode(true));
  return template.previousElementSibling;
}

form.addEventListener("click", ({ target }) => {
  const table = target.closest("[data-table]");
  if ("addsRow" in target.dataset) addRow(table).querySelector("input").focus();
  if ("removesRow" in target.dataset) {
    target.closest("[data-row]").remove();
    table.querySelector("[data-adds-row]").focus();
  }
});

// A row that the server sent is known by its name, and one that was added has none.
const rowNames = () => all("[data-table]", form).map((table) => all("[data-row]", table).map((row) => row.dataset.key ?? ""));
const servedRows = JSON.stringify(rowNames());
keepRows(form, {
  save: () => (JSON.stringify(rowNames()) === servedRows ? undefined : rowNames()),
  restore(saved) {
    all("[data-table]", form).forEach((table, at) => {
      for (const row of all("[data-row]", table)) if (!saved[at].includes(row.dataset.key)) row.remove();
      for (const key of saved[at]) if (!key) addRow(table);
    });
  },
});
addEventListener("pagehide", endTrial);
followTrial();
