// Starts what every page does, and offers it to the scripts of single pages.
import { holdsMoreThanDrafts, restoreDrafts } from "./drafts.js";
import { arrive } from "./forms.js";
import { keepLive } from "./live.js";

export { dropDraft, keepRows } from "./drafts.js";
export { all, localTimes, pause, say } from "./elements.js";
export { attempt } from "./errors.js";
export { fields, queryOf, readNumbers } from "./fields.js";
export { contentOf, leave, sendWith } from "./forms.js";
export { catchUp, morph, prepare, refresh } from "./live.js";
export { Refusal, address, parsed, refusalAt, request } from "./requests.js";

document.addEventListener("click", ({ target }) => target.id === "print" && print());

// A reload leads to the sign-in and back. A page that would lose a file or a secret by it stays, and offers another tab.
document.addEventListener("signedout", () => {
  if (holdsMoreThanDrafts()) document.getElementById("signed-out").hidden = false;
  else location.reload();
});
document.addEventListener("answered", () => document.getElementById("signed-out")?.setAttribute("hidden", ""));

// The scripts of single pages run first, so that their listeners hear of what is restored.
addEventListener("DOMContentLoaded", restoreDrafts);
arrive();
keepLive();
