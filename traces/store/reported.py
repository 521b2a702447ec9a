"""Stores reported spans, which may come late, out of order, twice, or about a call that the wire saw."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from traces.context import new_id
from traces.runs.records import SpanRecord
from traces.runs.reported import COPY, concerns_ai, counted_once, original_of
from traces.store import error_text, status, twins
from traces.store.batch import Batch
from traces.store.log import pruning
from traces.store.log.rows import link_key
from traces.store.models.base import Table
from traces.store.models.log import Link
from traces.store.models.reported import HeldSpan
from traces.store.models.runs import Run, Span
from traces.store.overflow import newest_surplus
from traces.store.run_writes import Runs
from traces.store.spans import last_stored, read_spans

MAX_RUN_SPANS = 20_000
MAX_HELD = 50_000
HELD_FOR_S = 3600.0
# The layers of one call end together, so they are looked for among the last spans of their trace.
NEAR_SPANS = 100
NEAR_SPANS_EACH = 10  # more, for each span that came with them

_STORE_ID = "otlp.store_id"

Traces = dict[str, dict[str, SpanRecord]]  # by trace id, then by span id


class Arrival(NamedTuple):
    new: list[SpanRecord]
    trace: list[SpanRecord]  # all that is now known of it or, of a large one, what is near the new spans
    session_id: str | None  # of a large one's run


class _Stored(NamedTuple):
    near: dict[str, SpanRecord]  # by span id
    total: int
    session_id: str | None = None


def store_id(batch: Batch) -> str:
    """Names this store. One that has never sent or taken a span has no name yet."""
    if _STORE_ID not in batch.settings:
        batch.set(_STORE_ID, new_id(16))
    return str(batch.settings[_STORE_ID])


def add(batch: Batch, spans: list[SpanRecord]) -> list[Arrival]:
    """Store the spans that are new."""
    arrived = _by_trace(spans)
    shown = _stored(batch, Span, arrived)
    held = _stored(batch, HeldSpan, {id: sent for id, sent in arrived.items() if id not in shown})
    copies = twins.among_reported(batch, spans)
    arrivals, released, runs = [], [], batch.collector(Runs)
    for trace_id, sent in arrived.items():
        known = shown.get(trace_id) or held.get(trace_id) or _Stored({}, 0)
        new = [copies.get((trace_id, span.span_id), span) for span in _admitted(batch, sent, known)]
        near = [*known.near.values(), *new]
        if trace_id in shown:
            for span in new:
                runs.add(span, finishes=True)
            if any(span.type == COPY for span in new) and not concerns_ai(near):
                _hide_if_known(batch, read_spans(batch, "trace_id", [trace_id]))
        elif concerns_ai(near) and concerns_ai(near := _with_all_held(batch, trace_id, known, new)):
            released += [trace_id] if known.total else []
            for position, span in enumerate(near):
                runs.add(span, finishes=True, starts=position == 0)
        else:
            _hold(batch, new)
        arrivals.append(Arrival(new, near, known.session_id))
    batch.delete(HeldSpan, "trace_id", released)
    return arrivals


def _stored(batch: Batch, table: type[Table], arrived: Traces) -> dict[str, _Stored]:
    """A small trace is read whole. Reading a large one at each request would be quadratic."""
    counts = batch.count(table, "trace_id", arrived)
    reach = {id: NEAR_SPANS + NEAR_SPANS_EACH * len(arrived[id]) for id in counts}
    small = _by_trace(read_spans(batch, "trace_id", (id for id in counts if counts[id] <= reach[id]), table))
    found = {id: _Stored(spans, counts[id]) for id, spans in small.items()}
    for id in counts.keys() - small.keys():
        # The spans themselves, if they came before, and their parents. Held spans have no index for that.
        named = {name for span in arrived[id].values() for name in (span.span_id, span.parent_id) if name}
        related = read_spans(batch, "span_id", named) if table is Span else []
        near = _by_trace([*related, *last_stored(batch, id, reach[id], table)])[id]
        sessions = batch.select(Run, "session_id", "trace_id", [id])
        found[id] = _Stored(near, counts[id], sessions[0][0] if sessions else None)
    return found


def _with_all_held(batch: Batch, trace_id: str, known: _Stored, new: list[SpanRecord]) -> list[SpanRecord]:
    is_whole = len(known.near) == known.total
    held = known.near.values() if is_whole else read_spans(batch, "trace_id", [trace_id], HeldSpan)
    return list(_by_trace([*held, *new])[trace_id].values())


def _by_trace(spans: Iterable[SpanRecord]) -> Traces:
    traces: Traces = defaultdict(dict)
    for span in spans:
        traces[span.trace_id].setdefault(span.span_id, span)
    return traces


def _admitted(batch: Batch, sent: dict[str, SpanRecord], known: _Stored) -> list[SpanRecord]:
    new = [span for span_id, span in sent.items() if span_id not in known.near]
    room = max(MAX_RUN_SPANS - known.total, 0)
    # The root comes last, and has the run's name and status.
    kept = new[:room] + [span for span in new[room:] if span.is_root][: known.total <= MAX_RUN_SPANS]
    if lost := len(new) - len(kept):
        status.add_losses(batch, Counter({f"a reported trace had over {MAX_RUN_SPANS:,} spans": lost}))
    return kept


def _hold(batch: Batch, spans: Iterable[SpanRecord]) -> None:
    now = time.time()
    for span in spans:
        batch.insert(HeldSpan, trace_id=span.trace_id, held_at=now, data=error_text.encode(batch, span))


def _hide_if_known(batch: Batch, trace: list[SpanRecord]) -> None:
    """A run that only repeats calls from the wire leaves the AI tab."""
    if not concerns_ai(trace):
        batch.collector(Runs).remove(trace[0].trace_id)
        batch.notice("status", {})
        _hold(batch, trace)


def note_seen(batch: Batch, call: SpanRecord) -> None:
    """The wire saw a call, which may have been reported already."""
    if _STORE_ID in batch.settings:
        batch.collector(_Seen).calls.append(call)


class _Seen:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.calls: list[SpanRecord] = []

    def settle(self) -> None:
        copies = twins.of_seen(self._batch, self.calls)
        for copy in copies.values():
            self._batch.collector(Runs).replace(copy)
        touched = {trace_id for trace_id, _ in copies}
        for trace in _by_trace(read_spans(self._batch, "trace_id", touched)).values():
            _hide_if_known(self._batch, list(trace.values()))
            _drop_repeated_conversations(self._batch, list(trace.values()))


def _drop_repeated_conversations(batch: Batch, trace: list[SpanRecord]) -> None:
    """The log only grows, but a conversation that has nothing but calls from the wire can go whole."""
    spans = {span.span_id: span for span in counted_once(trace)}
    repeated = {id for id in spans if original_of(spans, id) not in spans}
    batch.settle()
    keys = (link_key("call", id) for id in repeated)
    conversations = {id for (id,) in batch.select(Link, "conversation", "key", keys)}
    calls = batch.select(Link, "conversation, call", "conversation", conversations)
    pruning.drop(batch, list(conversations - {id for id, call in calls if call not in repeated}))


def sweep(batch: Batch) -> None:
    if _STORE_ID in batch.settings:
        last = newest_surplus(batch, HeldSpan, MAX_HELD)
        batch.sql(
            "DELETE FROM warlock_heldspan WHERE seq <= %s OR held_at < %s",
            [last or 0, time.time() - HELD_FOR_S],
        )


def clear(batch: Batch) -> None:
    batch.erase(batch.query(HeldSpan))
