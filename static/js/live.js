// Refreshes each [data-live] region when the stream announces one of the kinds that it names.
import { fetchPage } from "./page.js";
import { leaveDetail, pendingNavigation } from "./panes.js";
import { patchInPlace, wouldDisplace } from "./reading.js";

const MIN_GAP_MS = 100;
const RETRY_MS = 1000;
const RECHECK_MS = 3000;
const LABELS = { connecting: "Connecting", live: "Live", paused: "Paused", offline: "Offline" };
const pauseButton = document.getElementById("pause");
const heldButton = document.getElementById("held");

const stale = new Set();
let connection = "connecting";
let paused = pauseButton !== null && sessionStorage.getItem("warlock.paused") === "true";
let cleared = false;
let refreshing = false;

const regions = () => [...document.querySelectorAll("[data-live]:not([data-live=''])")];
const kindsOf = (region) => region.dataset.live.trim().split(/\s+/);

// A region that shows one record names its ids, and ignores notices about others. A deletion names none.
function concerns(region, { kind, text }) {
  const ids = region.querySelector("[data-live-ids]")?.dataset.liveIds.trim().split(/\s+/);
  const mentioned = (id) => text.includes(JSON.stringify(id).slice(1, -1));
  return kindsOf(region).includes(kind) && (kind === "clear" || text === "{}" || !ids || ids.some(mentioned));
}

function markStale(test) {
  for (const region of regions().filter(test)) stale.add(region.id);
  refresh();
}

const dueRegions = () => regions().filter((region) => stale.has(region.id) && (!paused || "liveAlways" in region.dataset));

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  while (dueRegions().length && !document.hidden && connection === "live") {
    await pendingNavigation();
    const started = performance.now();
    const due = dueRegions();
    const force = cleared && !paused;
    if (force) cleared = false;
    for (const region of due) stale.delete(region.id);
    const groups = Map.groupBy(due, (region) => region.dataset.liveUrl ?? location.href);
    const results = await Promise.allSettled([...groups].map(([url, group]) => refreshFrom(url, group, force)));
    const failed = results.some(({ status }) => status === "rejected");
    if (failed) for (const region of due) stale.add(region.id);
    // Rest as long as the refresh took, so that a busy app keeps most of its server.
    const rest = Math.max(failed ? RETRY_MS : MIN_GAP_MS, performance.now() - started);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  refreshing = false;
}

async function refreshFrom(url, group, force) {
  const address = location.href;
  const { page, status, error } = await fetchPage(url, group.map((region) => region.id), { "Warlock-Refresh": "true" });
  if (address !== location.href) return group.forEach((region) => stale.add(region.id));
  const list = document.querySelector("[data-close]")?.href;
  if (status === 404 && list && url === address) {
    // The open record was dropped. It stays readable, unless the user cleared it.
    if (force) await leaveDetail();
    return refreshFrom(list, group.filter((region) => region.id !== "detail"), force);
  }
  const isGone = url === address && (status === 404 || !error) && !group.some(({ id }) => page.getElementById(id));
  if (isGone) return document.getElementById("main").replaceChildren(...page.getElementById("main").childNodes);
  if (error) return;
  for (const region of group) {
    const next = page.getElementById(region.id);
    if (!next) continue;
    if (!force && wouldDisplace(region, next)) heldButton.hidden = false;
    else patchInPlace(region, next);
  }
  if (force) heldButton.hidden = true;
}

function showState() {
  if (!pauseButton) return;
  pauseButton.dataset.state = paused ? "paused" : connection;
  pauseButton.textContent = LABELS[pauseButton.dataset.state];
}

function receive({ data }) {
  if (data.kind) {
    cleared ||= data.kind === "clear";
    return markStale((region) => concerns(region, data));
  }
  const resumed = connection !== "live" && data.state === "live";
  connection = data.state;
  showState();
  if (resumed) markStale(() => data.cursor !== document.documentElement.dataset.cursor);
}

const script = new URL("stream-worker.js", import.meta.url);
const worker = window.SharedWorker ? new SharedWorker(script).port : new Worker(script);
const subscribed = new Set();

function subscribe() {
  const kinds = regions().flatMap(kindsOf).filter((kind) => !subscribed.has(kind));
  for (const kind of kinds) subscribed.add(kind);
  if (kinds.length) worker.postMessage(kinds);
}

worker.onmessage = receive;
subscribe();
showState();
document.addEventListener("warlock:updated", subscribe);
document.addEventListener("visibilitychange", refresh);
// A killed process announces nothing, nor does indexing, so a region with work in flight also asks now and then.
setInterval(markStale, RECHECK_MS, (region) => region.querySelector("[data-elapsed], [data-unfinished]"));
addEventListener("pagehide", () => worker.postMessage(null));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

pauseButton?.addEventListener("click", () => {
  paused = !paused;
  sessionStorage.setItem("warlock.paused", paused);
  showState();
  refresh();
});

heldButton.addEventListener("click", () => {
  const newest = new URL(location);
  newest.searchParams.delete("offset");
  newest.hash = "";
  location.assign(newest);
});
