// A [data-filter] form puts its fields in the address as soon as one changes, leaving out the empty ones.
import { keepEmbedded } from "./panes.js";

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-filter]")) return;
  event.preventDefault();
  const url = new URL(event.target.getAttribute("action") ?? "", location);
  url.search = new URLSearchParams([...new FormData(event.target, event.submitter)].filter(([, value]) => value.trim()));
  location.assign(keepEmbedded(url));
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-filter]")) target.form.requestSubmit();
});

// The clear button of a search field fires no change event.
document.addEventListener("input", (event) => {
  const { target } = event;
  if (target.type === "search" && !event.inputType && !target.value && target.form?.matches("[data-filter]")) {
    target.form.requestSubmit();
  }
});
