"""Cuts a period into intervals that begin at round times on the viewer's clock."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from traces.times import as_datetime

MINUTE, HOUR, DAY = 60, 3600, 86400
WIDTHS_S = (
    *(1, 2, 5, 10, 15, 30),
    *(count * MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 4, 7, *(14 * 2**power for power in range(14)))),
)
MIN_INTERVALS, MAX_INTERVALS = 16, 40
MAX_TICKS = 5
# What the calendar can be relied on for, on every system. A run outside it counts in the first or last interval.
FIRST_TIME, LAST_TIME = 0, 2.2e11
_MONDAY = datetime(1970, 1, 5)


@dataclass(frozen=True)
class Intervals:
    edges: list[float]
    width_s: int
    zone: tzinfo

    def label(self, index: int) -> str:
        """Such as "Mar 1, 12:00 – 12:05"."""
        start, end = self._local(index), self._local(index + 1)
        if self.width_s >= DAY:
            first, last = _day(start), _day(end - timedelta(seconds=1))
            return first if first == last else f"{first} – {last}"
        clock = "%H:%M:%S" if self.width_s < MINUTE else "%H:%M"
        return f"{_day(start)}, {start:{clock}} – {end:{clock}}"

    def ticks(self) -> list[tuple[int, str]]:
        """A few edges at round times, each with its position."""
        least = self.width_s * (len(self.edges) - 1) / MAX_TICKS
        step = next((s for s in WIDTHS_S if s >= least and s % self.width_s == 0), WIDTHS_S[-1])
        moments = ((index, self._local(index)) for index in range(len(self.edges)))
        return [(index, _tick(at, step)) for index, at in moments if not _on_clock(at) % step]

    @property
    def width(self) -> str:
        """Such as "5 minutes" or "hour"."""
        units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second"))
        count, unit = next((self.width_s // size, unit) for size, unit in units if self.width_s >= size)
        return unit if count == 1 else f"{count} {unit}s"

    def _local(self, index: int) -> datetime:
        return as_datetime(_clamped(self.edges[index]), self.zone)


def between(since: float, until: float, zone: tzinfo) -> Intervals:
    """Exactly that period, so its first and last intervals may be short."""
    around = covering(since, until, zone, at_least=1)
    return Intervals([since, *(at for at in around.edges if since < at < until), until], around.width_s, zone)


def covering(first: float, last: float, zone: tzinfo, at_least: int = MIN_INTERVALS) -> Intervals:
    """Whole intervals that hold both times."""
    start, end = _clamped(first), _clamped(last)
    width_s = next((s for s in WIDTHS_S if end - start <= s * MAX_INTERVALS), WIDTHS_S[-1])
    start = _clamped(min(start, end - (at_least - 1) * width_s))
    edges = _round_times(start, end, width_s, zone)
    edges[0], edges[-1] = min(edges[0], first), max(edges[-1], math.floor(last) + 1)
    return Intervals(edges, width_s, zone)


def _round_times(start: float, end: float, width_s: int, zone: tzinfo) -> list[float]:
    local = as_datetime(math.floor(start), zone)
    past = _on_clock(local) % width_s
    opening, edges, steps = local - timedelta(seconds=past), list[float](), 0
    while not edges or edges[-1] <= end:
        # Longer intervals follow the clock when it changes for summer time, so that days begin at midnight.
        by_clock = (opening + timedelta(seconds=steps * width_s)).timestamp()
        edge = by_clock if width_s > HOUR else math.floor(start) - past + steps * width_s
        if not edges or edge > edges[-1]:  # A clock may skip a whole day.
            edges.append(edge)
        steps += 1
    return edges


def _clamped(at: float) -> float:
    return min(max(at, FIRST_TIME), LAST_TIME)


def _on_clock(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - _MONDAY).total_seconds()


def _day(moment: datetime) -> str:
    return f"{moment:%b} {moment.day}"


def _tick(moment: datetime, step_s: int) -> str:
    if step_s > 60 * DAY:
        return f"{moment:%b %Y}"
    if not _on_clock(moment) % DAY:
        return _day(moment)
    return f"{moment:%H:%M:%S}" if step_s < MINUTE else f"{moment:%H:%M}"
