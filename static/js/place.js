// Reload and Back return to the same scroll positions and open folds, which the address cannot hold.
import { revealTarget } from "./panes.js";

const KEY = "warlock.places";
const PLACES_KEPT = 20;
const SCROLLERS = "main, .pane[id]";

// A fold is known by its own id or its parent's.
const idOf = (fold) => fold.id || fold.parentElement.id;
const folds = () => [...document.querySelectorAll("details")].filter(idOf);
const places = () => JSON.parse(sessionStorage.getItem(KEY) ?? "[]");

addEventListener("pagehide", () => {
  const place = {
    address: location.href,
    open: folds().filter((fold) => fold.open).map(idOf),
    scroll: [...document.querySelectorAll(SCROLLERS)].map((element) => [element.id, element.scrollTop]),
  };
  sessionStorage.setItem(KEY, JSON.stringify([place, ...places()].slice(0, PLACES_KEPT)));
});

// On a phone the tabs scroll sideways.
const tab = document.querySelector(".masthead [aria-current]");
tab?.parentElement.scrollTo({ left: tab.offsetLeft - innerWidth / 2 });

const returned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
const place = returned && places().find(({ address }) => address === location.href);
if (place) {
  for (const fold of folds()) if (place.open.includes(idOf(fold))) fold.open = true;
  for (const [id, top] of place.scroll) document.getElementById(id)?.scrollTo({ top });
} else {
  document.querySelector("#list [aria-current]")?.scrollIntoView({ block: "nearest" });
  revealTarget();
}
