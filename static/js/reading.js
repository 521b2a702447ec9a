// Keeps what is being read where it is while a region changes around it.
import { patch } from "./patch.js";
import { updated } from "./page.js";

function scrollerOf(element) {
  while (element && !element.scrollTop) element = element.parentElement;
  return element;
}

function visible(region, selector, scroller) {
  const view = scroller.getBoundingClientRect();
  return [...region.querySelectorAll(selector)].filter((element) => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top >= view.top && box.top < view.bottom;
  });
}

/** Whether `next` would push rows that are being read off this page of a list. */
export function wouldDisplace(region, next) {
  const rows = ".rows > [id], tbody > [id]";
  const scroller = scrollerOf(region);
  const ids = (elements) => [...elements].map((element) => element.id);
  const coming = ids(next.querySelectorAll(rows));
  if (scroller) return ids(visible(region, rows, scroller)).some((id) => !coming.includes(id));
  const first = region.querySelector(rows);
  // A row that is open in place is being read, even at the top of the first page.
  const anchored = new URLSearchParams(location.search).get("offset") > 0 || region.querySelector(".rows details[open]") !== null;
  return anchored && first !== null && first.id !== coming[0];
}

export function patchInPlace(region, next) {
  const scroller = scrollerOf(region);
  const anchors = scroller ? visible(region, "[id]", scroller) : [];
  const tops = new Map(anchors.map((anchor) => [anchor, anchor.getBoundingClientRect().top]));
  patch(region, next);
  const anchor = anchors.find((element) => element.isConnected);
  if (anchor) scroller.scrollTop += anchor.getBoundingClientRect().top - tops.get(anchor);
  updated(region);
}
