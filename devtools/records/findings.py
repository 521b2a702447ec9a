"""What is worth a look among a record's queries. Findings hold positions and figures, never SQL or values."""

from collections import defaultdict
from itertools import chain

from devtools.copies.origin import Origin
from devtools.copies.sql import SLOW_S
from devtools.records import sql_text
from devtools.records.entries import Json, place
from devtools.timeline import Entry, Timeline
from traces.runs.findings import first_of_each_kind

Shape = tuple[str, str, Origin]  # a statement without its values, the alias, and the place

N_PLUS_ONE = 5
MAX_OF_A_KIND = 20
MAX_POSITIONS = 20

_TRANSACTION_CONTROL = ("begin", "commit", "rollback", "savepoint", "release", "set ", "pragma")


def query_findings(timeline: Timeline, entries: list[Entry], queries: list[Json]) -> list[Json]:
    """The worst of each kind, by the time that they took."""
    kinds = (_repeats(timeline, entries, queries), _duplicates(queries), _slow(queries))
    worst_first = (sorted(found, key=lambda finding: -finding["duration"]) for found in kinds)
    return first_of_each_kind(chain(*worst_first), MAX_OF_A_KIND)


def _repeats(timeline: Timeline, entries: list[Entry], queries: list[Json]) -> list[Json]:
    if len(queries) < N_PLUS_ONE:
        return []
    groups: dict[int, list[int]] = defaultdict(list)
    for index, query in enumerate(queries):
        if "errorPage" not in query:
            groups[query["group"]].append(index)
    unlisted: dict[Shape, list[list[float]]] = defaultdict(list)
    for (sql, alias, origin), figures in list(timeline.unlisted_queries.items()):
        unlisted[sql_text.read(sql).shape, alias, origin].append(figures)
    shapes: dict[Shape, list[int]] = {key: [] for key in unlisted} | {
        _key(entries[indexes[0]]): indexes for indexes in groups.values()
    }
    found = []
    for key, indexes in shapes.items():
        count = len(indexes) + int(sum(figures[0] for figures in unlisted.get(key, ())))
        if count >= N_PLUS_ONE and not key[0].lstrip().lower().startswith(_TRANSACTION_CONTROL):
            message = f"{count:,} queries of one shape from one place"
            finding = _finding("n-plus-one", message, queries, indexes) | place(key[2])
            more_ms = sum(figures[1] for figures in unlisted.get(key, ())) * 1000
            found.append(finding | {"count": count, "duration": round(finding["duration"] + more_ms, 3)})
    return found


def _key(entry: Entry) -> Shape:
    return sql_text.read(entry.data.sql).shape, entry.data.alias, entry.origin


def _duplicates(queries: list[Json]) -> list[Json]:
    copies: dict[int, list[int]] = {}
    for index, query in enumerate(queries):
        if "duplicateOf" in query:
            copies.setdefault(query["duplicateOf"], [query["duplicateOf"]]).append(index)
    return [
        _finding(
            "duplicate-query", f"The same query ran {len(same):,} times with the same values", queries, same
        )
        for same in copies.values()
    ]


def _slow(queries: list[Json]) -> list[Json]:
    return [
        _finding("slow-query", f"A query took {query['duration']:,.0f} ms", queries, [index])
        for index, query in enumerate(queries)
        if query["duration"] >= SLOW_S * 1000 and "errorPage" not in query
    ]


def _finding(kind: str, message: str, queries: list[Json], indexes: list[int]) -> Json:
    first = queries[indexes[0]] if indexes else {}
    return {
        "kind": kind,
        "message": message,
        **{name: first[name] for name in ("callSite", "function", "template") if name in first},
        "count": len(indexes),
        "duration": round(sum(queries[index]["duration"] for index in indexes), 3),
        "queries": indexes[:MAX_POSITIONS],
    }
