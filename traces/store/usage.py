"""The figures of the Usage tab, in the JSON API's shapes."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from traces.runs import sketch, tally
from traces.runs.facets import PER_CALL, Facet, Groups
from traces.runs.sketch import Sketch
from traces.runs.tally import Tally
from traces.runs.usage import usage_json
from traces.store import run_blocks
from traces.times import iso

Json = dict[str, Any]

# Each breakdown's name in JSON, and its facet.
BREAKDOWNS: dict[str, Facet] = {
    "models": "models",
    "routes": "routes",
    "names": "names",
    "callSites": "sites",
}


def extent() -> tuple[float, float] | None:
    """When the oldest and the newest run started."""
    ends = "SELECT (SELECT MIN(started_at) FROM warlock_run), (SELECT MAX(started_at) FROM warlock_run)"
    [(first, last)] = run_blocks.query(ends)
    return None if first is None else (first, last)


def report(edges: Sequence[float], limit: int, offset: int) -> Json:
    """The runs that started between the first edge and the last: in all, by interval, and in each breakdown.

    Needs a session.
    """
    intervals: list[list[Tally]] = [[] for _ in edges[1:]]
    for start, tallies in run_blocks.read(["slots"], edges)["slots"].items():
        intervals[bisect_right(edges, start) - 1] += tallies
    series = list(map(tally.add, intervals))
    grouped = run_blocks.read(list(BREAKDOWNS.values()), edges[:: len(edges) - 1])
    return {
        "total": _figures(tally.add(series)),
        "intervals": [
            {"since": since, "until": until, **_figures(counted)}
            for (since, until), counted in zip(pairwise(map(iso, edges)), series, strict=True)
        ],
        **{name: _ranked(grouped[facet], facet, limit, offset) for name, facet in BREAKDOWNS.items()},
        "groupCounts": {name: len(grouped[facet]) for name, facet in BREAKDOWNS.items()},
    }


def _ranked(groups: Groups, facet: Facet, limit: int, offset: int) -> list[Json]:
    """Dearest first, then by tokens and by count."""
    added = {key: tally.add(tallies, timed=False) for key, tallies in groups.items()}

    def rank(key: str) -> tuple[int, int, int, str]:
        amounts = added[key].amounts
        return -sum(filter(None, amounts.costs)), -(amounts.total or 0), -amounts.runs, key

    shown = sorted(added, key=rank)[offset : offset + limit]
    return [
        {"key": key, **_figures(tally.with_times(added[key], groups[key]), facet in PER_CALL)}
        for key in shown
    ]


def _figures(counted: Tally, per_call: bool = False) -> Json:
    amounts = counted.amounts
    count, reports = amounts.calls if per_call else amounts.runs, amounts.cache_reports
    optional = {
        "errorRate": amounts.failed / count if count else None,
        "promptTokens": amounts.whole_prompt,
        "cacheHits": amounts.cache_hits if reports else None,
        "cacheHitRate": amounts.cache_hits / reports if reports else None,
        "latency": _percentiles(counted.latency_us),
        "timeToFirstToken": _percentiles(counted.first_token_us),
    }
    return {
        "runs": amounts.runs,
        "calls": amounts.calls,
        **amounts.setbacks,
        **usage_json(amounts.usage),
        "costPartial": amounts.unpriced > 0,
        "cacheReports": reports,
        **{name: value for name, value in optional.items() if value is not None},
    }


def _percentiles(times_us: Sketch) -> Json | None:
    count, found = sketch.percentiles(times_us, (50, 95))
    if not count:
        return None
    p50, p95 = (round(value / 1000, 6) for value in found)
    error = sketch.RELATIVE_ERROR if times_us.counts else 0
    return {"count": count, "p50": p50, "p95": p95, "relativeError": error}
