// Leads from a motor that has been added to its Setup.
document.addEventListener("sent", ({ target: form, detail }) => {
  if (form.getAttribute("id") === "new-motor") detail.go = `/motors/${encodeURIComponent(detail.result.id)}/setup`;
});
