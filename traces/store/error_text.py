"""The messages of spans' errors, which may quote a prompt and so are deleted along with content."""

from traces.formats.jsontext import dumps
from traces.runs.records import SpanRecord, decode_span, without_error_text
from traces.store import erasure
from traces.store.backend import holds_bytes
from traces.store.batch import Batch
from traces.store.models.reported import HeldSpan
from traces.store.models.runs import Span

_MAY_BE_STORED = "content.hasErrorText"


def encode(batch: Batch, span: SpanRecord) -> bytes:
    """A span as it is stored: while content is not recorded, without the text of its errors."""
    bare = without_error_text(span)
    if bare is span or not batch.limits.record_content:
        return dumps(bare)
    if not batch.settings.get(_MAY_BE_STORED):
        batch.set(_MAY_BE_STORED, True)
    return dumps(span)


def erase(batch: Batch) -> None:
    holds = holds_bytes(batch.connection, "data")
    for table in (Span, HeldSpan):
        name = table._meta.db_table
        for seq, data in batch.sql(
            f"SELECT seq, data FROM {name} WHERE {holds}", [b'"error":'], reads=[table]
        ):
            bare = dumps(without_error_text(decode_span(data)))
            batch.sql(f"UPDATE {name} SET data = %s WHERE seq = %s", [bare, seq])
    batch.set(_MAY_BE_STORED, False)


def sweep(batch: Batch) -> None:
    if batch.settings.get(_MAY_BE_STORED) and not batch.limits.record_content:
        erase(batch)
        erasure.owe_wipe(batch)
