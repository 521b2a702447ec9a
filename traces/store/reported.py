"""Stores reported spans, which may come late, out of order, twice, or about a call that the wire saw."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from traces.context import new_id
from traces.runs.records import SpanRecord, decode_span
from traces.runs.reported import COPY, concerns_ai, counted_once, original_of
from traces.store import error_text, status, twins
from traces.store.batch import Batch
from traces.store.log import pruning
from traces.store.log.rows import link_key
from traces.store.models.log import Link
from traces.store.models.reported import HeldSpan
from traces.store.overflow import newest_surplus
from traces.store.run_writes import Runs, read_spans

MAX_RUN_SPANS = 20_000
MAX_HELD = 50_000
HELD_FOR_S = 3600.0

_STORE_ID = "otlp.store_id"

Traces = dict[str, dict[str, SpanRecord]]  # by trace id, then by span id


class Arrival(NamedTuple):
    new: list[SpanRecord]
    trace: list[SpanRecord]  # all that is now known of it


def store_id(batch: Batch) -> str:
    """Names this store. One that has never sent or taken a span has no name yet."""
    if _STORE_ID not in batch.settings:
        batch.set(_STORE_ID, new_id(16))
    return str(batch.settings[_STORE_ID])


def add(batch: Batch, spans: list[SpanRecord]) -> list[Arrival]:
    """Store the spans that are new."""
    arrived = _by_trace(spans)
    shown = _by_trace(read_spans(batch, "trace_id", arrived))
    rows = batch.select(HeldSpan, "data", "trace_id", arrived.keys() - shown.keys())
    held = _by_trace(decode_span(data) for (data,) in rows)
    copies = twins.among_reported(batch, spans)
    arrivals, released, runs = [], [], batch.collector(Runs)
    for trace_id, sent in arrived.items():
        known = shown.get(trace_id) or held.get(trace_id, {})
        new = [copies.get((trace_id, span.span_id), span) for span in _admitted(batch, sent, known)]
        arrivals.append(Arrival(new, whole := [*known.values(), *new]))
        if trace_id in shown:
            for span in new:
                runs.add(span, finishes=True)
            if any(span.type == COPY for span in new):
                _hide_if_known(batch, whole)
        elif concerns_ai(whole):
            released += [trace_id] if known else []
            for position, span in enumerate(whole):
                runs.add(span, finishes=True, starts=position == 0)
        else:
            _hold(batch, new)
    batch.delete(HeldSpan, "trace_id", released)
    return arrivals


def _by_trace(spans: Iterable[SpanRecord]) -> Traces:
    traces: Traces = defaultdict(dict)
    for span in spans:
        traces[span.trace_id].setdefault(span.span_id, span)
    return traces


def _admitted(batch: Batch, sent: dict[str, SpanRecord], known: dict[str, SpanRecord]) -> list[SpanRecord]:
    new = [span for span_id, span in sent.items() if span_id not in known]
    room = max(MAX_RUN_SPANS - len(known), 0)
    # The root comes last, and has the run's name and status.
    kept = new[:room] + [span for span in new[room:] if span.is_root][: len(known) <= MAX_RUN_SPANS]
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
