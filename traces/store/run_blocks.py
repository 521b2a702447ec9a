"""Totals of any number of runs, read from a few stored blocks and the few rows that no block covers.

A block holds the tallies of the runs in one range of `seq`, and four blocks make up one of the next size. A block
is deleted in the transaction that changes one of its runs, so one that exists is true. `run_sealing` makes them.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from traces.runs import facets
from traces.runs.facets import Facet, Groups, Row
from traces.store.connection import session

SIZES: tuple[int, ...] = tuple(256 * 4**level for level in range(6))
MAX_SLOTS_PER_CUT = 48  # With more, the totals of a block's parts are less to read than its slots.
_IDS_PER_QUERY = 5000


class Range(NamedTuple):
    """The place of a block, whether or not there is one."""

    first: int
    level: int

    @property
    def end(self) -> int:
        return self.first + SIZES[self.level]

    @property
    def id(self) -> int:
        return self.first * len(SIZES) + self.level

    def parts(self) -> list["Range"]:
        return [Range(first, self.level - 1) for first in range(self.first, self.end, SIZES[self.level - 1])]


class Times(NamedTuple):
    """When a block's runs started, and the width of its slots, in seconds."""

    earliest: float
    latest: float
    slot_s: int


def query(statement: str) -> list[Any]:
    with session() as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())


def kept_seqs() -> range:
    [(first, last)] = query("SELECT (SELECT MIN(seq) FROM warlock_run), (SELECT MAX(seq) FROM warlock_run)")
    return range(0) if first is None else range(first, last + 1)


def select(columns: str, ranges: Sequence[Range]) -> Iterator[Any]:
    """Those columns of the blocks that exist in these places."""
    for start in range(0, len(ranges), _IDS_PER_QUERY):
        ids = ",".join(str(place.id) for place in ranges[start : start + _IDS_PER_QUERY])
        yield from query(f"SELECT {columns} FROM warlock_run_block WHERE id IN ({ids})")


def cover(seqs: range, fits: Callable[[Times], bool]) -> tuple[dict[Range, Times], list[Range]]:
    """The largest blocks that fit, unless empty, and the places above them or without any, largest first."""
    chosen: dict[Range, Times] = {}
    passed: list[Range] = []
    top = SIZES[-1]
    places = [Range(first, len(SIZES) - 1) for first in range(seqs.start // top * top, seqs.stop, top)]
    while places:
        stored = {row[0]: Times(*row[1:]) for row in select("id, earliest, latest, slot_s", places)}
        parts = []
        for place in places:
            times = stored.get(place.id)
            if times is None or (times.slot_s and not fits(times)):
                passed.append(place)
                parts += place.parts() if place.level else []
            elif times.slot_s:
                chosen[place] = times
        places = [part for part in parts if part.end > seqs.start and part.first < seqs.stop]
    return chosen, passed


def rows_in(place: Range) -> list[Row]:
    columns = ", ".join(Row._fields)
    found = query(f"SELECT {columns} FROM warlock_run WHERE seq >= {place.first} AND seq < {place.end}")
    return list(map(Row._make, found))


def add_blocks(grouped: dict[Facet, Groups], places: Iterable[Range]) -> None:
    columns = ", ".join(f"by_{facet}" for facet in grouped)
    for earliest, *blobs in select(f"earliest, {columns}", list(places)):
        for (facet, groups), blob in zip(grouped.items(), blobs, strict=True):
            tallies: Iterable[tuple[Any, Any]] = facets.decode_groups(blob)
            if facet == "slots":  # The first slot may open before a period that holds all of its runs.
                tallies = [(max(start, earliest), counted) for start, counted in tallies]
            facets.extend(groups, tallies)


def read(wanted: Sequence[Facet], edges: Sequence[float]) -> dict[Facet, Groups]:
    """The tallies of the runs that started from the first edge until the last. Needs a session.

    No group of "slots" has runs on both sides of an edge, and its key is a time on their side.
    """
    since, until = edges[0], edges[-1]
    sliced = tuple(wanted) == ("slots",)

    def crossing(times: Times) -> Sequence[float]:
        return edges[bisect_right(edges, times.earliest) : bisect_right(edges, times.latest)]

    def fits(times: Times) -> bool:
        cuts = crossing(times)
        if not (cuts and sliced):
            return not cuts
        slots = (times.latest - times.earliest) / times.slot_s
        return slots <= MAX_SLOTS_PER_CUT * len(cuts) and not any(edge % times.slot_s for edge in cuts)

    chosen, passed = cover(kept_seqs(), fits)
    rows = [row for place in passed if not place.level for row in rows_in(place)]
    grouped = facets.group([row for row in rows if since <= row.started_at < until], wanted)
    inside = {
        place: times for place, times in chosen.items() if since <= times.latest and times.earliest < until
    }
    if not sliced:
        add_blocks(grouped, inside)
        return grouped
    add_blocks(grouped, [place for place, times in inside.items() if crossing(times)])
    uncut = [place for place, times in inside.items() if not crossing(times)]
    for earliest, blob in select("earliest, by_total", uncut):
        grouped["slots"][earliest] += [counted for _, counted in facets.decode_groups(blob)]
    return {"slots": {start: found for start, found in grouped["slots"].items() if since <= start < until}}
