"""Writes spans, and keeps each run's summary in step with them."""

import functools
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from traces import subscribers
from traces.formats.jsontext import dumps
from traces.runs import tally, traits
from traces.runs.records import SpanRecord, decode_span
from traces.runs.summary import run_detail, run_row
from traces.runs.tree import Node, build_tree
from traces.store import error_text, run_sealing
from traces.store.batch import Batch, storable
from traces.store.models.runs import Block, Handoff, Run, Span
from traces.store.overflow import newest_surplus
from traces.store.request_runs import RunOwners
from traces.store.writer import writer

# Starts the stored response id of a reported span, so that a search for the wire's call doesn't find it.
# It stands alone for a reported call that has no id.
REPORTED_RESPONSE = "reported "

# Called on the writing thread with each run that a commit has finished or changed. They must not alter it.
listeners: list[Callable[[Node], None]] = []


class Runs:
    """The runs that a batch touches. Get it with `batch.collector(Runs)`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        # Nothing of these is in the store, so they need no reading.
        self._new: dict[str, list[SpanRecord]] = {}
        self._touched: dict[str, bool] = {}  # whether this batch finishes the run

    def add(self, span: SpanRecord, *, finishes: bool = False, starts: bool = False) -> None:
        """Store a span. A run is shown once its root has come, or a span that `finishes` it without one.

        `starts` promises that the run has no other span yet.
        """
        if starts:
            self._new[span.trace_id] = []
        if span.trace_id in self._new:
            self._new[span.trace_id].append(span)
        response_id = span.attributes.get("responseId")
        prefix = REPORTED_RESPONSE if span.attributes.get("reported") else ""
        if prefix and span.type == "model":
            response_id = response_id or ""
        self._batch.insert(
            Span,
            trace_id=span.trace_id,
            span_id=span.span_id,
            response_id=prefix + response_id[:500] if isinstance(response_id, str) else None,
            data=error_text.encode(self._batch, span),
        )
        self.touch(span.trace_id, finishes=finishes or span.is_root)

    def replace(self, span: SpanRecord) -> None:
        """Store a span in place of the one with its ids."""
        self._new.pop(span.trace_id, None)
        statement = "DELETE FROM warlock_span WHERE span_id = %s AND trace_id = %s"
        self._batch.sql(statement, [span.span_id, span.trace_id], reads=[Span])
        self.add(span)

    def touch(self, trace_id: str, *, finishes: bool) -> None:
        self._touched[trace_id] = self._touched.pop(trace_id, False) or finishes

    def remove(self, trace_id: str) -> None:
        self._new.pop(trace_id, None)
        self._touched.pop(trace_id, None)
        run_sealing.note_deleted(self._batch, _delete(self._batch, [trace_id]))

    def settle(self) -> None:
        older = [trace_id for trace_id in self._touched if trace_id not in self._new]
        shown = dict(self._batch.select(Run, "trace_id, seq", "trace_id", older))
        due = [trace_id for trace_id, finishes in self._touched.items() if finishes or trace_id in shown]
        spans = read_spans(
            self._batch, "trace_id", (trace_id for trace_id in due if trace_id not in self._new)
        )
        by_run = defaultdict(list, self._new)
        for span in spans:
            by_run[span.trace_id].append(span)
        self._batch.delete(Run, "trace_id", shown)
        run_sealing.note_deleted(self._batch, shown.values())
        for trace_id in due:
            if by_run[trace_id]:
                self._summarise(build_tree(by_run[trace_id]))
        run_sealing.note_written(self._batch, len(due))

    def _summarise(self, root: Node) -> None:
        row = run_row(root)
        self._batch.insert(Run, **_columns(root, row), data=dumps(row))
        self._batch.collector(RunOwners).touch(row.get("requestId"), row.get("recordId"))
        self._batch.notice("ai", {name: row[name] for name in ("traceId", "requestId") if name in row})
        self._batch.committed.append(functools.partial(_publish, root))


def read_spans(batch: Batch, key: str, values: Iterable[str]) -> list[SpanRecord]:
    rows = batch.select(Span, "seq, data", key, values)
    return [decode_span(data) for _, data in sorted(rows)]


def traits_hash(text: str) -> int:
    return zlib.crc32(text.encode()) >> 1


def _columns(root: Node, row: dict[str, Any]) -> dict[str, Any]:
    calls = root.calls()
    keyed = [(call, *traits.call_keys(call)) for call in calls]
    name, route = traits.key(row["name"]), traits.route_key(row.get("route"))
    kinds = frozenset([(call.status, model, site) for call, model, site in keyed])
    whole, each = tally.of_run(root, calls)
    text = storable(traits.of_run(row["status"], name, route, kinds))
    return {
        "trace_id": row["traceId"],
        "request_id": row.get("requestId"),
        "client_request_id": row.get("clientRequestId"),
        "record_id": row.get("recordId"),
        "session_id": row.get("sessionId"),
        "started_at": root.span.started_at,
        "traits": text,
        "traits_hash": traits_hash(text),
        "name": name,
        "route": route,
        "tally": dumps(whole),
        "call_tallies": dumps(
            [(model, site, own) for (_, model, site), own in zip(keyed, each, strict=True)]
        ),
    }


def _publish(root: Node) -> None:
    if behind := subscribers.publish(lambda: msgspec.to_builtins(run_detail(root))):
        writer.losses["a subscriber was too slow to be given a run"] += behind
    for listener in listeners:
        listener(root)


def amend(batch: Batch, key: str, owner_id: str, **fields: str) -> None:
    """Give the runs of a request what became known of it only after they had been stored."""
    runs = batch.collector(Runs)
    trace_ids = [trace_id for (trace_id,) in batch.select(Run, "trace_id", key, [owner_id])]
    for span in read_spans(batch, "trace_id", trace_ids):
        if (amended := msgspec.structs.replace(span, **fields)) != span:
            runs.replace(amended)


def _delete(batch: Batch, trace_ids: list[str]) -> list[int]:
    """Returns the `seq` of each run that there was."""
    rows = batch.select(Run, "seq, request_id, record_id", "trace_id", trace_ids)
    for _, *owners in rows:
        batch.collector(RunOwners).touch(*owners)
    for table in (Run, Span, Handoff):
        batch.delete(table, "trace_id", trace_ids)
    return [row[0] for row in rows]


def sweep(batch: Batch) -> None:
    if (last := newest_surplus(batch, Run, batch.limits.max_requests)) is not None:
        _delete(
            batch, [row[0] for row in batch.sql("SELECT trace_id FROM warlock_run WHERE seq <= %s", [last])]
        )
        run_sealing.note_pruned(batch, last)


def clear(batch: Batch) -> None:
    """Delete the finished runs. One that is still going keeps its spans, so that its totals come out right."""
    for table in (Span, Handoff):
        name = table._meta.db_table
        batch.sql(
            f"DELETE FROM {name} WHERE trace_id NOT IN (SELECT trace_id FROM warlock_running)", reads=[table]
        )
    batch.erase(batch.query(Run))
    batch.erase(batch.query(Block))
