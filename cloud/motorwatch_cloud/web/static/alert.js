// The live parts of an alert's page have no charts, so those are drawn anew when the alert shows something else.
import { refresh } from "./pages.js";

const shown = () => document.getElementById("alert-head").dataset.shows;
let drawn = shown();

document.addEventListener("refreshed", () => {
  if (shown() === drawn) return;
  drawn = shown();
  refresh();
});
