// Previews and imports a table of history with its map of tags, shows the progress, and learns a baseline.
import { all, contentOf, dropDraft, localTimes, parsed, pause, queryOf, request, sendWith } from "./pages.js";

const POLL_MS = 500;
const LEARNING_PATIENCE_MS = 1_800_000;
const STAGES = { receiving: "Sending the file", reading: "Reading", storing: "Storing" };
const [form, result, bar, stage] = ["history", "result", "progress", "stage"].map((id) => document.getElementById(id));
const filled = (pairs) => pairs.filter(([, value]) => value);

async function show(place, answer) {
  place.replaceChildren(...localTimes((await parsed(answer)).body).childNodes);
}

// A tag that is left out is null. One of which nothing is said goes by its name.
function tags() {
  const said = (row) => Object.fromEntries(filled(all("[data-part]", row).map((one) => [one.dataset.part, one.value.trim()])));
  return Object.fromEntries(all("[data-tag]").map((row) => [row.dataset.tag, row.querySelector(":checked") && said(row)]));
}

async function followProgress(query) {
  bar.removeAttribute("value");
  stage.textContent = STAGES.receiving;
  for (await pause(POLL_MS); form.ariaBusy; await pause(POLL_MS)) {
    const now = await request("GET", `/api/v1/imports/readings?${query}`).then((answer) => answer.json(), () => null);
    if (now?.stage) [bar.value, stage.textContent] = [now.done, STAGES[now.stage]];
  }
}

async function send(preview) {
  const [[file], query] = [form.elements.file.files, await queryOf(form)];
  query.set("preview", preview);
  if (!preview && query.has("replace") && !confirm("Replace the imported values that differ from this table's? The earlier ones are lost.")) return;
  followProgress(new URLSearchParams({ motor: query.get("motor") }));
  const body = new FormData();
  body.append("tags", JSON.stringify(tags()));
  body.append("file", await contentOf(file));
  await show(result, await request("POST", `/upload/history?${query}`, body));
  if (!preview) dropDraft(form);
}

async function learn(own) {
  if (!confirm("Learn the baseline from this history? What was learned for the same quantities, points and axes is lost.")) return;
  const [query, place] = [await queryOf(own), document.getElementById("learned")];
  query.set("motor", own.dataset.motor);
  place.replaceChildren();
  await show(place, await request("POST", `/setup/history/baseline?${query}`, undefined, undefined, { patienceMs: LEARNING_PATIENCE_MS }));
  dropDraft(own);
}

sendWith(form, (_, button) => send(button?.value !== "import"));
for (const own of all("#baseline")) sendWith(own, learn);
// The map for another motor must not be applied to this one.
form.elements.motor.addEventListener("change", () => result.replaceChildren());
result.addEventListener("change", ({ target }) => {
  if (target.id === "every-tag") all("[data-tag] [type=checkbox]").forEach((box) => (box.checked = target.checked));
});
form.elements.timezone.defaultValue = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.getElementById("zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone)));
