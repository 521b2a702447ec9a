// Links with [data-pane] load one region and change the address, so Back and reload keep the view.
import { fetchPage, load, root, updated } from "./page.js";
import { patchInPlace } from "./reading.js";

const embedded = document.body.classList.contains("embed");
const panes = new Set();
const addressOf = (url) => url.pathname + url.search;
let shown = addressOf(location);
let latest = Promise.resolve();
let ticket = 0;

export const pendingNavigation = () => latest;

/** Keeps `embed=1` on the dashboard's own links while it is shown in a frame. */
export function keepEmbedded(url) {
  if (embedded && url.pathname.startsWith(root)) url.searchParams.set("embed", "1");
  return url;
}

/** Fetches `url` and hands it to `apply`, unless a later navigation overtakes it. */
function visit(url, regions, apply) {
  const mine = ++ticket;
  const busy = (on) => regions.forEach((id) => document.getElementById(id)?.toggleAttribute("data-busy", on));
  busy(true);
  latest = fetchPage(url, regions)
    .catch(() => ({ error: true }))
    .then(({ page, error }) => {
      if (mine !== ticket) return;
      busy(false);
      if (error || regions.some((id) => !page.getElementById(id))) return location.assign(url);
      document.title = page.title;
      apply(page);
      shown = addressOf(url);
    });
  return latest;
}

function replacePane(id, page) {
  const pane = document.getElementById(id);
  const next = page.getElementById(id);
  pane.replaceChildren(...next.childNodes);
  if ("live" in next.dataset) pane.dataset.live = next.dataset.live;
  pane.scrollTop = 0;
  // On a phone the panes are stacked, and it is the page that scrolls.
  if (id === "detail") document.getElementById("main").scrollTop = 0;
  updated(pane);
}

export function openPane(link, { replace = false } = {}) {
  const id = link.dataset.pane || "detail";
  const url = keepEmbedded(new URL(link.href));
  panes.add(id);
  markCurrent(link);
  return visit(url, [id], (page) => {
    history[replace || addressOf(url) === shown ? "replaceState" : "pushState"](null, "", url);
    replacePane(id, page);
    markCurrent(link);
    revealTarget();
  });
}

function markCurrent(link) {
  const closing = link.matches("[data-close]");
  const group = closing ? document.getElementById("list") : link.closest("#list, #detail, main");
  if (!group || !(closing || link.matches(".row, [data-row]"))) return;
  for (const row of group.querySelectorAll(":is(.row, [data-row])[aria-current]")) {
    row.removeAttribute("aria-current");
    if (closing) row.focus({ preventScroll: true });
  }
  if (!closing) link.setAttribute("aria-current", "true");
}

export async function leaveDetail() {
  const link = document.querySelector("[data-close]");
  if (link) await openPane(link);
}

/** Opens the folds around, and directly in, the element that the address's #fragment names. */
export async function revealTarget() {
  const id = decodeURIComponent(location.hash.slice(1));
  if (!id) return;
  const holder = document.querySelector(`[data-holds~="${CSS.escape(id)}"]:empty`);
  if (holder) await load(holder);
  const target = document.getElementById(id);
  if (!target) return;
  let fold = target.querySelector(":scope > details") ?? target.closest("details");
  for (; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView({ block: "start" });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!(link instanceof HTMLAnchorElement) || event.defaultPrevented) return;
  if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  if (link.matches("[data-pane]")) {
    event.preventDefault();
    openPane(link);
  } else if (embedded && !link.target) {
    link.href = keepEmbedded(new URL(link.href));
  }
});

addEventListener("hashchange", revealTarget);

addEventListener("popstate", () => {
  if (addressOf(location) === shown) return;
  if (!panes.size) return location.reload();
  visit(new URL(location), [], (page) => {
    for (const region of document.querySelectorAll("#list, [data-live]:not([data-live-url])")) {
      const next = page.getElementById(region.id);
      if (next && !panes.has(region.id)) patchInPlace(region, next);
    }
    for (const id of panes) if (page.getElementById(id) && document.getElementById(id)) replacePane(id, page);
  });
});
