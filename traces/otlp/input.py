"""Takes reported spans in: checks them, and has the writer store them before their sender is answered."""

import functools
import re
import threading
from collections.abc import Iterator

from traces.clock import steady
from traces.otlp import model_traces
from traces.otlp.records import record_of
from traces.otlp.spans import STORE_ID, Group, OtlpSpan, Rejected
from traces.runs.records import SpanRecord
from traces.safety import report
from traces.store import reported
from traces.store.batch import Batch
from traces.store.errors import StoreUnavailable
from traces.store.writer import Write, writer

WAIT_S = 8.0  # Exporters give up after ten seconds.
WAIT_PER_SPAN_S = 0.001  # so that a very large request isn't sent again and again
MEMORY_PER_BYTE = 4  # what a request's spans take in the queue

_IDS = re.compile(r"(?!0{32})[0-9a-f]{32} (?!0{16})[0-9a-f]{16} ([0-9a-f]{16})?")


def receive(groups: list[Group], size: int) -> Rejected:
    """Store the valid spans of a request of `size` bytes. Raises `StoreUnavailable` unless they are committed."""
    valid = [group._replace(spans=list(filter(_is_valid, group.spans))) for group in groups]
    kept = sum(len(group.spans) for group in valid)
    if kept:
        _store(valid, size, WAIT_S + kept * WAIT_PER_SPAN_S)
    reason = "A span needs a time, a 16-byte trace id and an 8-byte span id. In JSON, ids are hex."
    return Rejected(sum(len(group.spans) for group in groups) - kept, reason)


def _is_valid(span: OtlpSpan) -> bool:
    ids = f"{span.trace_id} {span.span_id} {span.parent_id}"
    return bool((span.start_ns or span.end_ns) and _IDS.fullmatch(ids))


def _store(groups: list[Group], size: int, wait_s: float) -> None:
    stored, deadline = threading.Event(), steady() + wait_s
    queued = writer.offer(functools.partial(_prepare, groups, stored), size * MEMORY_PER_BYTE)
    while not (queued and stored.wait(0.1)):
        # The job may still succeed. That is harmless, since spans that come twice count once.
        if not queued or writer.problem or steady() > deadline:
            raise StoreUnavailable(writer.problem or "Warlock is behind with its records.")


def _prepare(groups: list[Group], stored: threading.Event) -> Write:
    said: model_traces.SaidBySpan = {}
    by_origin = [(group.resource.get(STORE_ID), list(_records(group, said))) for group in groups]

    def write(batch: Batch) -> None:
        own = reported.store_id(batch)
        arrivals = reported.add(
            batch, [span for origin, spans in by_origin if origin != own for span in spans]
        )
        model_traces.record(batch, arrivals, said)
        batch.committed.append(stored.set)

    return write


def _records(group: Group, said: model_traces.SaidBySpan) -> Iterator[SpanRecord]:
    for span in group.spans:
        if span.attributes.get("logfire.span_type") == "pending_span":  # a notice that a span has begun
            continue
        try:
            yield (record := record_of(span, group))
            if content := model_traces.prepare(span, record):
                said.setdefault((span.trace_id, span.span_id), content)
        except Exception as error:
            report("reading a reported span", error)
            writer.losses["a reported span could not be read in full"] += 1
