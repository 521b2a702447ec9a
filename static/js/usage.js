// Tells the server the viewer's time zone, in which it draws the charts, and shows the figures under the pointer.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const drawnIn = document.getElementById("usage").dataset.zone;
const cookie = `warlock_zone=${encodeURIComponent(zone)}`;
const isSaved = () => document.cookie.split("; ").includes(cookie);

if (drawnIn && drawnIn !== zone && !isSaved()) {
  document.cookie = `${cookie}; path=${location.pathname}; max-age=31536000; samesite=strict`;
  if (isSaved()) location.reload();
}

const GAP = 12;
const reading = document.getElementById("reading");

function element(tag, textContent, className = "", series = "") {
  const made = Object.assign(document.createElement(tag), { textContent, className });
  if (series) made.dataset.series = series;
  return made;
}

function describe(link) {
  const index = link.firstElementChild.getAttribute("x");
  const { rows, remarks } = JSON.parse(link.closest(".plot").dataset.readings);
  const figures = rows.flatMap(([name, series, values]) => [
    element("span", name, "swatch", series),
    element("span", values[index], "num"),
  ]);
  const remark = remarks[index] ? [element("small", remarks[index])] : [];
  reading.replaceChildren(element("b", link.dataset.when), ...figures, ...remark);
}

document.addEventListener("pointerover", ({ target }) => {
  const link = target.closest(".plot a");
  reading.hidden = !link;
  if (!link) return;
  describe(link);
  const { left, right, top } = link.getBoundingClientRect();
  const fits = right + reading.offsetWidth + 2 * GAP < innerWidth;
  reading.style.left = `${fits ? right + GAP : Math.max(left - GAP - reading.offsetWidth, 0)}px`;
  reading.style.top = `${Math.max(top, 0)}px`;
});

document.addEventListener("scroll", () => (reading.hidden = true), true);
