// Turns the form of an input into its settings, and saves, tries or previews them.
import { all, attempt, leave, localTimes, parsed, pause, request } from "./pages.js";

const TRIAL_POLL_MS = 1000;
const form = document.getElementById("input");
const name = () => encodeURIComponent(document.getElementById("name").value.trim());
let trial; // This is the name under which a trial of this page runs.

function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text; // The server says what is wrong with it.
  }
}

function value({ value: text, dataset: { widget } }) {
  if (widget === "secret" || widget === "lines") return text;
  if (widget === "text") return text.trim();
  if (widget === "list" && !text.trim().startsWith("[")) return text.trim().split(/[\s;]+|,\s+/).map(jsonOrText);
  return jsonOrText(text.trim());
}

const values = (root) => Object.fromEntries(all("[data-setting]", root).filter((one) => one.value.trim()).map((one) => [one.dataset.setting, value(one)]));

function rows(table) {
  const named = all("[data-row]", table).map((row) => [row.querySelector("[data-name]").value.trim(), values(row)]);
  const filled = named.filter(([key, cells]) => key || Object.keys(cells).length);
  const twice = filled.find(([key], at) => filled.findIndex(([other]) => other === key) !== at);
  if (twice) throw new Error(`Two rows are named "${twice[0]}".`);
  return filled;
}

function settings() {
  const forgotten = all("[data-forgets]:checked", form).map((box) => [box.dataset.forgets, null]);
  const tables = all("[data-table]", form).map((table) => [table.dataset.table, rows(table)]).filter(([, own]) => own.length);
  return {
    kind: form.dataset.kind,
    enabled: document.getElementById("enabled").checked,
    ...Object.fromEntries(forgotten),
    ...values(form.querySelector("[data-settings]")),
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
  await request("PUT", `/api/v1/inputs/${name()}/trial`, JSON.stringify(settings()));
  trial = name();
  await show(await request("GET", `/setup/inputs/trial?name=${trial}`));
  document.getElementById("result").scrollIntoView({ block: "nearest" });
}

async function save() {
  const query = "new" in form.dataset ? "?replace=false" : "";
  await request("PUT", `/api/v1/inputs/${name()}${query}`, JSON.stringify(settings()));
  if (trial === name()) trial = undefined; // Saving has ended it.
  await leave(form, "/setup/inputs", "Saved.");
}

async function preview({ topic, payload }) {
  const sample = { settings: settings(), topic: topic.value.trim(), payload: payload.value };
  const answer = await request("POST", `/setup/inputs/preview?name=${name() || "new"}`, JSON.stringify(sample));
  endTrial();
  await show(answer);
}

for (const own of all("#input, #sample")) {
  own.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    attempt(own, own !== form ? () => preview(own.elements) : event.submitter.value === "save" ? save : startTrial);
  });
}
form.addEventListener("click", ({ target }) => {
  if ("removesRow" in target.dataset) target.closest("[data-row]").remove();
  if ("addsRow" in target.dataset) {
    const template = target.closest("[data-table]").querySelector("template");
    template.before(template.content.cloneNode(true));
    template.previousElementSibling.querySelector("input").focus();
  }
});
addEventListener("pagehide", endTrial);
followTrial();
