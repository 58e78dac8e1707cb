// Names the browser's time zone, in which the pages show times, and offers it in fields that ask for one.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

for (const place of document.querySelectorAll("[data-zone-name]")) place.textContent = zone;
document.querySelector("datalist#zones")?.append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));

// A digest that is switched on goes by this zone, unless the person names another.
document.addEventListener("change", ({ target }) => {
  const field = target.name === "digest_day" && target.form.elements.digest_timezone;
  if (field && !field.value) field.value = zone;
});
