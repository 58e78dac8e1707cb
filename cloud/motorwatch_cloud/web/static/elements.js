// Small things that the other scripts do with a page's elements.
const SAY_MS = 6000;
let silence;

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function say(text) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  clearTimeout(silence);
  silence = setTimeout(() => (toast.textContent = ""), SAY_MS);
}

export function unfold(inner) {
  for (let fold = inner.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

export function localTimes(root) {
  for (const time of all("time", root)) {
    const timeStyle = "seconds" in time.dataset ? "medium" : "short";
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle });
  }
  for (const input of all("input[data-zone]", root)) input.defaultValue = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const input of all("input[data-time]", root)) {
    const time = new Date(input.dataset.time);
    input.defaultValue = new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, input.step === "1" ? 19 : 16);
  }
  return root;
}
