// Times in the viewer's own zone, and clocks for work in flight.
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric" };
const format = (options) => new Intl.DateTimeFormat(undefined, { ...CLOCK, ...options }).format;

const full = format({ ...DAY, year: "numeric", timeZoneName: "short" });
const STYLES = {
  short: { today: format({}), earlier: format({ ...DAY, second: undefined }) },
  precise: { today: format({ fractionalSecondDigits: 3 }), earlier: format({ ...DAY, fractionalSecondDigits: 3 }) },
  full: { today: full, earlier: full },
};

export function localiseTimes(scope) {
  const today = new Date().toDateString();
  for (const time of scope.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    time.textContent = STYLES[time.dataset.style][moment.toDateString() === today ? "today" : "earlier"](moment);
    time.title = full(moment);
  }
  tick(scope);
}

// The server gives the time elapsed, not the start, so its clock need not agree with the viewer's.
function tick(scope) {
  for (const clock of scope.querySelectorAll("[data-elapsed]")) {
    clock.dataset.since ??= Date.now() - clock.dataset.elapsed;
    const seconds = Math.floor((Date.now() - clock.dataset.since) / 1000);
    clock.textContent = seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  }
}

localiseTimes(document);
setInterval(tick, 500, document);
