// Offers the motors whose id, name or area holds what has been typed in a motor's field.
import { all, parsed, request } from "./pages.js";

let asked;

async function offer({ target: field }) {
  if (field.list?.id !== "motors" || field.value === asked) return;
  const q = (asked = field.value);
  const page = await request("GET", `/motor-choices?${new URLSearchParams({ q })}`).then(parsed, () => null);
  // Without choices, the id can still be typed. An answer may come after that to a later question.
  if (!page) asked = undefined;
  else if (q === asked) field.list.replaceChildren(...all("option", page));
}

document.addEventListener("focusin", offer);
document.addEventListener("input", offer);
