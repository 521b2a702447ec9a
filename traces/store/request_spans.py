"""Places a record's entries in inferred tools, which are known only after the entries were recorded."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from traces.store import runs

Json = dict[str, Any]

MAX_RUNS_SEARCHED = 100


def name_inferred_tools(entries: list[Json], owned: list[Json], record_id: str) -> None:
    """Give each entry that began while an inferred tool ran that tool as its `span`."""
    searched = [run for run in owned if run["toolCalls"] and run.get("recordId") == record_id]
    ordered = sorted(entries, key=lambda entry: entry["startedAt"])
    times = [entry["startedAt"] for entry in ordered]  # ISO times of one zone sort as text
    matches: dict[int, list[Json]] = defaultdict(list)
    for run in searched[:MAX_RUNS_SEARCHED] if entries else ():
        tree: Any = runs.detail(run["traceId"])
        for tool, above in _inferred_tools(tree["root"], {None}) if tree else ():
            for index in range(bisect_left(times, tool["startedAt"]), bisect_right(times, tool["endedAt"])):
                if ordered[index].get("span", {}).get("spanId") in above:
                    matches[index].append(tool)
    for index, (tool, *others) in matches.items():
        span = {name: tool[name] for name in ("spanId", "traceId", "name", "type")} | {"inferred": True}
        # Tools that were asked for together share one gap, so any of them may have done this.
        ordered[index]["span"] = span | (
            {"alternatives": [other["name"] for other in others]} if others else {}
        )


def _inferred_tools(span: Json, above: set[str | None]) -> Iterator[tuple[Json, set[str | None]]]:
    """Each such tool, with the spans that its code would have been recorded under."""
    if span["type"] == "tool" and span["attributes"].get("inferred"):
        yield span, above
    for child in span["children"]:
        yield from _inferred_tools(child, above | {span["spanId"]})
