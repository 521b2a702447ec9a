"""Places a record's entries in inferred tools, which are known only after the entries were recorded."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from traces.runs.records import SpanRecord
from traces.runs.tree import Node
from traces.store import runs
from traces.times import iso

Json = dict[str, Any]

MAX_RUNS_SEARCHED = 100


def name_inferred_tools(entries: list[Json], owned: list[Json], record_id: str) -> None:
    """Give each entry that began while an inferred tool ran that tool as its `span`."""
    searched = [run for run in owned if run["toolCalls"] and run.get("recordId") == record_id]
    ordered = sorted(entries, key=lambda entry: entry["startedAt"])
    times = [entry["startedAt"] for entry in ordered]  # ISO times of one zone sort as text
    matches: dict[int, list[SpanRecord]] = defaultdict(list)
    for run in searched[:MAX_RUNS_SEARCHED] if entries else ():
        root = runs.tree(run["traceId"]) if runs.may_have_inferred_spans(run["traceId"]) else None
        for tool, above in _inferred_tools(root, {None}) if root else ():
            for index in range(
                bisect_left(times, iso(tool.started_at)), bisect_right(times, iso(tool.ended_at))
            ):
                if ordered[index].get("span", {}).get("spanId") in above:
                    matches[index].append(tool)
    for index, (tool, *others) in matches.items():
        span = {
            "spanId": tool.span_id,
            "traceId": tool.trace_id,
            "name": tool.name,
            "type": "tool",
            "inferred": True,
        }
        # Tools that were asked for together share one gap, so any of them may have done this.
        ordered[index]["span"] = span | ({"alternatives": [other.name for other in others]} if others else {})


def _inferred_tools(node: Node, above: set[str | None]) -> Iterator[tuple[SpanRecord, set[str | None]]]:
    """Each such tool, with the spans that its code would have been recorded under."""
    if node.span.type == "tool" and node.span.attributes.get("inferred"):
        yield node.span, above
    for child in node.children:
        yield from _inferred_tools(child, above | {node.span.span_id})
