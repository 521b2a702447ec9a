"""Reads stored spans within a batch."""

from collections.abc import Callable, Iterable

from traces.runs.records import SpanRecord, decode_span
from traces.store.batch import Batch
from traces.store.models.base import Table
from traces.store.models.runs import Span

_FIRST_READ = 32


def read_spans(
    batch: Batch, key: str, values: Iterable[object], table: type[Table] = Span
) -> list[SpanRecord]:
    rows = batch.select(table, "seq, data", key, values)
    return [decode_span(data) for _, data in sorted(rows)]


def last_stored(batch: Batch, trace_id: str, count: int, table: type[Table] = Span) -> list[SpanRecord]:
    """That many spans of a trace, in the order that they were stored."""
    statement = f"SELECT data FROM {table._meta.db_table} WHERE trace_id = %s ORDER BY seq DESC LIMIT %s"
    return [decode_span(data) for (data,) in reversed(batch.sql(statement, [trace_id, count], reads=[table]))]


def back_to(batch: Batch, trace_id: str, moment: Callable[[list[SpanRecord]], float]) -> list[SpanRecord]:
    """A run's spans since a moment, which is worked out from those read so far, and some earlier ones.

    Spans are stored roughly as they end, so the start of a long run need not be read.
    """
    count = _FIRST_READ
    while len(spans := last_stored(batch, trace_id, count)) == count:
        if max(span.ended_at for span in spans[: count // 2]) < moment(spans):
            break
        count *= 4
    return spans
