"""Arranges a run's spans as a tree, whatever order they came in and whichever are missing."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from traces.runs.inferred import without_duplicates
from traces.runs.records import COMPACTION_MARK, SpanRecord
from traces.runs.reported import counted_once, stand_in_root
from traces.runs.usage import Usage, add_up

MAX_DEPTH = 50  # Deeper spans are listed under their ancestor at this depth.
INFERRED_ROOT_ID = "root"

_START = attrgetter("started_at")


@dataclass(slots=True)
class Node:
    span: SpanRecord
    children: list["Node"] = field(default_factory=list)
    usage: Usage | None = None  # its children's included
    cost_partial: bool = False
    is_call: bool = False  # A model span around other model spans is not a call of its own.
    holds_call: bool = False

    def walk(self) -> list["Node"]:
        """This node and all below it, each before its children."""
        found = [self]
        for child in self.children:
            found += child.walk()
        return found

    def calls(self) -> list[SpanRecord]:
        return sorted([node.span for node in self.walk() if node.is_call], key=_START)


def build_tree(records: Sequence[SpanRecord]) -> Node:
    """The run's root. If no span is one, it is inferred. Spans whose parent is unknown go under the root."""
    newest = {span.span_id: span for span in records}  # A span that was stored twice counts once.
    ordered = sorted(newest.values(), key=_START)
    spans = without_duplicates([span for span in ordered if span.type != COMPACTION_MARK])
    top = next((span for span in spans if span.is_root), None)
    if any("reported" in span.attributes for span in spans):
        spans = counted_once(spans)
        top = next((span for span in spans if span.is_root), None) or stand_in_root(spans)
    root = Node(top or _inferred_root(spans or ordered))
    nodes = _attach(root, spans)
    _note_compactions(root, nodes, ordered)
    _roll_up(root)
    _mark_cut_off(root, is_root=True)
    return root


def _inferred_root(spans: Sequence[SpanRecord]) -> SpanRecord:
    first = spans[0]
    last = max([span for span in spans if span.type == "model"] or spans, key=_START)
    return SpanRecord(
        first.trace_id,
        INFERRED_ROOT_ID + "-" + first.span_id,
        _name_after(first),
        "agent",
        last.status,
        first.started_at,
        max(span.ended_at for span in spans),
        is_root=True,
        error=last.error,
        attributes={"implicit": True},
    )


def _name_after(span: SpanRecord) -> str:
    function = str(span.attributes.get("function", ""))
    if function and not function.startswith("<"):
        return function
    site = span.attributes.get("callSite")
    return os.path.basename(str(site)) if site else span.model or span.name


def _attach(root: Node, spans: Sequence[SpanRecord]) -> dict[str, Node]:
    nodes = {span.span_id: Node(span) for span in spans} | {root.span.span_id: root}
    below: dict[str, list[Node]] = defaultdict(list)
    for node in nodes.values():
        if node is not root:
            below[node.span.parent_id if node.span.parent_id in nodes else root.span.span_id].append(node)
    placed = {root.span.span_id}
    # What the first pass does not reach names its parents in a circle.
    for top in (root, *nodes.values()):
        if len(placed) == len(nodes):
            break
        waiting = [(root, child, 1) for child in (below[top.span.span_id] if top is root else [top])]
        while waiting:
            parent, node, depth = waiting.pop()
            if node.span.span_id not in placed:
                placed.add(node.span.span_id)
                parent.children.append(node)
                if depth > MAX_DEPTH:
                    node.span = replace(node.span, attributes=node.span.attributes | {"nestedDeeper": True})
                holder = node if depth < MAX_DEPTH else parent
                waiting += [(holder, child, depth + 1) for child in below[node.span.span_id]]
    for node in nodes.values():
        if len(node.children) > 1:
            node.children.reverse()
            node.children.sort(key=lambda child: child.span.started_at)
    return nodes


def _note_compactions(root: Node, nodes: dict[str, Node], records: Sequence[SpanRecord]) -> None:
    """List each decision on its agent. Its trip is the position of the call that followed it."""
    marks = defaultdict(list)
    for mark in records:
        if mark.type == COMPACTION_MARK:
            agent = nodes.get(mark.parent_id or "", root)
            while agent.span.type == "tool" and agent is not root:
                agent = nodes.get(agent.span.parent_id or "", root)
            marks[agent.span.span_id].append(mark)
    for span_id, own in marks.items():
        agent = nodes[span_id]
        starts = [child.span.started_at for child in agent.children if child.span.type == "model"]
        made = [{"tripIndex": bisect_right(starts, mark.started_at), **mark.attributes} for mark in own]
        decisions = [*agent.span.attributes.get("compactions", []), *made]
        agent.span = replace(agent.span, attributes=agent.span.attributes | {"compactions": decisions})


def _roll_up(node: Node) -> None:
    span, own = node.span, node.span.usage
    node.is_call = span.type == "model"
    for child in node.children:
        _roll_up(child)
        node.is_call &= not child.is_call
        node.holds_call |= child.holds_call
        node.cost_partial |= child.cost_partial
    node.holds_call |= node.is_call
    below = add_up([child.usage for child in node.children if child.usage])
    if node.is_call:
        node.usage = add_up([usage for usage in (own, below) if usage])
        node.cost_partial |= is_unpriced(span)
    elif own and (not below or (own.total or 0) > (below.total or 0)):
        # A parent's own figures include its children's, and here more than they account for.
        node.usage = own if own.cost or not below else replace(own, cost=below.cost)
        node.cost_partial = own.cost is None
    elif own and below and own.cost and (node.cost_partial or not below.cost):
        node.usage, node.cost_partial = replace(below, cost=own.cost), False
    else:
        node.usage = below


def _mark_cut_off(node: Node, is_root: bool = False) -> SpanRecord | None:
    """A run, nested or not, whose last call was cut off is incomplete. Returns that last call."""
    last = node.span if node.is_call else None
    for child in node.children:
        call = _mark_cut_off(child) if child.holds_call else None
        if call and (last is None or call.started_at >= last.started_at):
            last = call
    is_run = is_root or node.span.type in ("agent", "workflow")
    if (
        is_run
        and node.span.status == "completed"
        and last
        and (last.is_truncated or last.status == "incomplete")
    ):
        node.span = replace(node.span, status="incomplete")
    return last


def is_unpriced(call: SpanRecord) -> bool:
    if call.usage is None:  # A call that failed before any output is not billed.
        return call.status != "failed" or "timeToFirstToken" in call.attributes
    return (
        call.usage.cost is None
        or call.attributes.get("usagePartial") is True
        or "costOmits" in call.attributes
    )
