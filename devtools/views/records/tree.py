"""A record's entries and its runs' spans as one tree in time order, with repeats folded."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from devtools.views.ai.spans import SpanChart, row_id
from traces.runs import tree
from traces.store.requests import PANELS, Json
from traces.times import from_iso

# How many alike entries make a fold. Logs are there to be read, so it takes more of them.
FOLD_FROM = {"queries": 2, "templates": 2, "cache": 3, "http": 3, "mails": 3, "logs": 5}
_ALIKE_BY = {
    "queries": ("group",),
    "templates": ("name",),
    "cache": ("operation", "result", "callSite"),
    "http": ("method", "status", "callSite"),
    "mails": ("sent", "callSite"),
    "logs": ("level", "logger", "callSite"),
}


@dataclass(slots=True)
class Node:
    """A span, the record's exception, or one or more entries of a panel. Each entry has its `index` there."""

    id: str
    offset_ms: float
    end_ms: float
    panel: str = ""
    entries: list[Json] = field(default_factory=list)
    span: tree.Node | None = None
    chart: SpanChart | None = None
    children: list["Node"] = field(default_factory=list)


def flatten(record: Json, only: str | None, charts: list[SpanChart]) -> list[tuple[Node, int]]:
    """Each node with its depth, parents first. An entry sits under the span or template that it ran in."""
    top: list[Node] = []
    spans = {key: node for chart in charts for key, node in _span_nodes(record, chart, top)}
    for panel in (only,) if only else PANELS:
        for index, entry in enumerate(record[panel]):
            entry["index"], within = index, entry.get("span", {})
            node = Node(
                f"{panel}-{index}", entry["offset"], entry["offset"] + entry["duration"], panel, [entry]
            )
            parent = spans.get((within.get("traceId"), within.get("spanId")))
            (parent.children if parent else top).append(node)
    if "exception" in record and not only:
        offset_ms = record["exception"].get("offset", record["duration"])
        top.append(Node("exception", offset_ms, offset_ms))
    # A list of logs alone is read line by line.
    return list(_walk(top, fold=only != "logs"))


def _span_nodes(record: Json, chart: SpanChart, top: list[Node]) -> Iterator[tuple[tuple[str, str], Node]]:
    siblings, began_at = [top], from_iso(record["startedAt"])
    for step, depth in chart.nodes:
        span = step.span
        start_ms, end_ms = (span.started_at - began_at) * 1000, (span.ended_at - began_at) * 1000
        node = Node(row_id(span.span_id), start_ms, max(start_ms, end_ms), "", [], step, chart, [])
        siblings[depth].append(node)
        siblings[depth + 1 :] = [node.children]
        yield (chart.trace_id, span.span_id), node


def _walk(top: list[Node], fold: bool) -> Iterator[tuple[Node, int]]:
    stack = [(node, 0) for node in reversed(_arranged(top, fold))]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        if node.children:
            stack.extend((child, depth + 1) for child in reversed(_arranged(node.children, fold)))


def _arranged(siblings: list[Node], fold: bool) -> list[Node]:
    if len(siblings) < 2:
        return siblings
    nodes = _under_templates(sorted(siblings, key=attrgetter("offset_ms")))
    return _folded(nodes) if fold else nodes


def _under_templates(nodes: list[Node]) -> list[Node]:
    """Moves what a template's render caused, its includes too, under that render."""
    renders = [node for node in nodes if node.panel == "templates" and not node.entries[0]["depth"]]
    if not renders:
        return nodes
    starts, rest = [render.offset_ms for render in renders], []
    for node in nodes:
        position = bisect_right(starts, node.offset_ms) - 1
        if position >= 0 and _caused_by_a_template(node) and node.offset_ms <= renders[position].end_ms:
            renders[position].children.append(node)
        else:
            rest.append(node)
    return rest


def _caused_by_a_template(node: Node) -> bool:
    if node.panel == "templates":
        return bool(node.entries[0]["depth"])
    return bool(node.entries) and "template" in node.entries[0]


def _folded(nodes: list[Node]) -> list[Node]:
    """Alike entries join the first of them, even with others in between, as in a loop."""
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for node in nodes:
        groups[_likeness(node)].append(node)
    kept: list[Node] = []
    for first, *others in groups.values():
        if others and len(others) + 1 >= FOLD_FROM[first.panel]:
            first.entries += [other.entries[0] for other in others]
            first.end_ms = max(first.end_ms, *(other.end_ms for other in others))
            others = []
        kept += [first, *others]
    return sorted(kept, key=attrgetter("offset_ms"))


def _likeness(node: Node) -> Hashable:
    if node.children or not node.entries:
        return id(node)
    entry = node.entries[0]
    failure = (entry.get("error") or entry.get("exception") or {}).get("type")
    return node.panel, failure, *map(entry.get, _ALIKE_BY[node.panel])
