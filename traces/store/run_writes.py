"""Writes spans, and keeps each run's summary in step with them."""

from collections import defaultdict

import msgspec

from traces.runs.records import SpanRecord
from traces.store import error_text, run_backlog, run_rows, run_sealing
from traces.store.batch import Batch
from traces.store.models.runs import Block, Handoff, Run, Span
from traces.store.overflow import newest_surplus
from traces.store.request_runs import RunOwners
from traces.store.spans import read_spans

# Starts the stored response id of a reported span, so that a search for the wire's call doesn't find it.
# It stands alone for a reported call that has no id.
REPORTED_RESPONSE = "reported "


class Runs:
    """The runs that a batch touches. Get it with `batch.collector(Runs)`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        # Nothing of these is in the store, so they need no reading.
        self._new: dict[str, list[SpanRecord]] = {}
        self._touched: dict[str, bool] = {}  # whether this batch finishes the run
        self._ended: set[str] = set()  # those whose root is in this batch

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
        if span.is_root:
            self._ended.add(span.trace_id)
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
        batch = self._batch
        older = [trace_id for trace_id in self._touched if trace_id not in self._new]
        shown = dict(batch.select(Run, "trace_id, seq", "trace_id", older))
        due = [trace_id for trace_id, finishes in self._touched.items() if finishes or trace_id in shown]
        may_wait = shown.keys() - self._ended
        waiting = may_wait.intersection(run_backlog.behind(batch.settings))
        by_run = defaultdict(list, self._new)
        for span in read_spans(batch, "trace_id", set(due).difference(self._new, waiting)):
            by_run[span.trace_id].append(span)
        waiting |= {trace_id for trace_id in may_wait if len(by_run[trace_id]) > run_backlog.LARGE}
        for trace_id in waiting:
            run_backlog.put_off(batch, trace_id, len(by_run[trace_id]))
            del shown[trace_id], by_run[trace_id]
        summaries = [run_rows.summarise(by_run[trace_id]) for trace_id in due if by_run[trace_id]]
        run_rows.write(batch, shown, summaries)
        run_backlog.strike_off(batch, shown, announced=True)
        for summary in summaries:
            run_rows.announce(batch, summary)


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
    if (last := newest_surplus(batch, Run, batch.limits.max_requests)) is None:
        return
    surplus = [row[0] for row in batch.sql("SELECT trace_id FROM warlock_run WHERE seq <= %s", [last])]
    if growing := run_backlog.behind(batch.settings).keys() & surplus:  # They are newer than their rows.
        run_backlog.catch_up_quietly(batch, growing)
        batch.settle()
        sweep(batch)
    else:
        _delete(batch, surplus)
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
