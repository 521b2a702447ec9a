// Fetching parts of a page, and readying them once they are in the document.
import { localiseTimes } from "./times.js";

export const root = document.documentElement.dataset.root;

let toastTimer;

export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.togglePopover(false); // Shown anew, it comes above any open dialog.
  box.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 1500 + message.length * 50);
}

export const UNREACHABLE = "The server is not answering.";

/** The page at `url`, parsed. Naming `regions` lets the server skip the others. */
export async function fetchPage(url, regions = [], moreHeaders = {}) {
  const headers = { "HX-Request": "true", ...(regions.length && { "HX-Target": regions.join(" ") }), ...moreHeaders };
  const response = await fetch(url, { headers });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(page);
  const status = Number(response.headers.get("Warlock-Status") ?? response.status);
  const error = page.querySelector("[data-error]")?.dataset.error ?? `The server answered ${status}.`;
  return { page, status, error: status < 300 ? null : error };
}

/** Call after changing `element`'s content. */
export function updated(element) {
  htmx.process(element);
  for (const part of element.querySelectorAll("[data-load]:not(details:not([open]) *)")) {
    if (!loaded.has(part)) onceVisible.observe(part);
  }
  element.dispatchEvent(new CustomEvent("warlock:updated", { bubbles: true }));
}

const loaded = new WeakSet();
const onceVisible = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) load(target);
});

export async function load(part) {
  onceVisible.unobserve(part);
  loaded.add(part);
  const { page, error } = await fetchPage(part.dataset.load).catch(() => ({ error: UNREACHABLE }));
  part.replaceChildren(...(error ? [error] : page.body.childNodes));
  if (error) loaded.delete(part);
  else updated(part);
}

// Parts in a fold are watched once it opens. One that failed to load then tries again.
document.addEventListener("toggle", ({ target }) => target.open && updated(target), true);

document.addEventListener("htmx:load", ({ target }) => {
  localiseTimes(target);
  updated(target);
});
