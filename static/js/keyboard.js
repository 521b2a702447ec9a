// The shortcuts that partials/dialogs.html lists. Enter needs no code: rows are links.
import { leaveDetail, openPane } from "./panes.js";

function move(step) {
  const rows = [...document.querySelectorAll("a.row, [data-row]")].filter((row) => row.checkVisibility());
  let index = rows.indexOf(document.activeElement);
  if (index < 0) index = rows.findIndex((row) => row.hasAttribute("aria-current"));
  const row = rows[index < 0 ? 0 : index + step];
  if (!row) return;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
  // An open detail follows the cursor, without filling the history.
  if (row.matches("[data-pane]") && document.querySelector("[data-close]")) openPane(row, { replace: true });
}

const SHORTCUTS = {
  j: () => move(1),
  k: () => move(-1),
  p: () => document.getElementById("pause")?.click(),
  "/": () => document.getElementById("search")?.focus(),
  "?": () => document.getElementById("shortcuts").showModal(),
  Escape: leaveDetail,
};

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
  const typing = event.target.matches("input:not([type=checkbox], [type=radio]), select, textarea");
  const action = typing ? event.key === "Escape" && (() => event.target.blur()) : SHORTCUTS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
