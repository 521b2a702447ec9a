// The Traces tab: selecting a call in place, and importing.
import { root, toast, UNREACHABLE } from "./page.js";
import { openPane, revealTarget } from "./panes.js";

const ROW = "#calls a.row[data-pane]";
const rows = () => [...document.querySelectorAll(ROW)];
const cardOf = (row) => document.getElementById(row.hash.slice(1));
let current;

function markCurrent(hash = current) {
  current = hash;
  document.querySelector(`${ROW}[aria-current]`)?.removeAttribute("aria-current");
  const row = rows().find((row) => row.hash === hash);
  row?.setAttribute("aria-current", "true");
  return row;
}

const follow = (hash) => markCurrent(hash)?.scrollIntoView({ block: "nearest", inline: "nearest" });

// This runs before panes.js, which fetches the page of a call that is not on this one.
document.addEventListener("click", (event) => {
  // A side pane keeps its conversation: other pages open beside it.
  event.target.closest(".embed :is(.call-body, .parts) a:not([download])")?.setAttribute("target", "_blank");
  const row = event.target.closest(ROW);
  if (!row || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  follow(row.hash);
  if (!cardOf(row)) return;
  event.preventDefault();
  if (location.hash !== row.hash) history.pushState(null, "", row.hash);
  revealTarget();
}, true);

// keyboard.js has moved the focus by now. The transcript follows it, and Enter opens the call.
addEventListener("keydown", (event) => {
  const row = document.activeElement;
  if (!event.defaultPrevented) return;
  if (event.key === "Escape" && !event.target.matches("input, select")) return leave();
  if (!["j", "k"].includes(event.key) || !row.matches(ROW)) return;
  follow(row.hash);
  if (cardOf(row)) cardOf(row).scrollIntoView({ block: "start" });
  else openPane(row, { replace: true });
});

function leave() {
  const open = document.querySelectorAll(".call > details[open]");
  for (const call of open) call.open = false;
  if (!open.length) document.getElementById("back")?.click();
}

document.addEventListener("click", ({ target, clientX }) => {
  if (target.matches("#import")) document.getElementById("import-file").click();
  const card = target.closest(".call > details > summary")?.closest(".call");
  if (card) follow(`#${card.id}`);
  const chart = target.closest("#growth svg");
  if (chart) {
    const { left, width } = chart.getBoundingClientRect();
    const column = ((clientX - left) / width) * chart.viewBox.baseVal.width;
    [...document.querySelectorAll("#calls a")].findLast((row) => row.dataset.column <= column)?.click();
  }
});

document.getElementById("import-file")?.addEventListener("change", async ({ target }) => {
  const [body] = target.files;
  if (!body) return;
  const answer = await fetch(target.dataset.url, { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: UNREACHABLE }));
  target.value = "";
  if (answer.error || answer.alreadyStored) toast(answer.error ?? answer.message);
  else location.assign(`${root}traces/${answer.id}`);
});

document.addEventListener("warlock:updated", () => markCurrent());
addEventListener("hashchange", () => follow(location.hash));

// A call's own address opens on that call, and a side pane on the newest one.
const selected = document.querySelector(".call[data-selected]");
const first = document.querySelector(".call");
rows().find((row) => cardOf(row) === first)?.scrollIntoView({ block: "nearest", inline: "nearest" });
follow(location.hash || (selected && `#${selected.id}`));
if (!location.hash && !document.getElementById("detail")?.scrollTop) {
  const start = selected ?? document.querySelector(".embed #end");
  start?.scrollIntoView({ block: "start" });
}
