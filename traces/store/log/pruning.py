"""Drops whole conversations, and the bodies that only they needed."""

import time

from traces.store import erasure
from traces.store.batch import Batch
from traces.store.connection import gate_first
from traces.store.log import chunks
from traces.store.models.log import (
    Body,
    Bundle,
    Chunk,
    Conversation,
    Events,
    Holding,
    Import,
    Link,
)

DAY_S = 86_400
_BY_CONVERSATION = (Events, Bundle, Holding, Import, Link)
_UNHELD = "NOT EXISTS (SELECT 1 FROM warlock_holding h WHERE h.hash = warlock_body.hash AND h.data IS NULL)"


def sweep(batch: Batch) -> None:
    if batch.limits.record_content:
        drop(batch, [id for is_single in (True, False) for id in _surplus(batch, is_single)])
    elif batch.sql("SELECT 1 FROM warlock_conversation LIMIT 1", reads=[Conversation]):
        clear(batch)
        erasure.owe_wipe(batch)


def _surplus(batch: Batch, is_single: bool) -> list[str]:
    """One-call conversations are counted apart, so that a batch job cannot push out real chats."""
    limits, source = batch.limits, "FROM warlock_conversation WHERE is_single = %s"
    oldest = time.time() - limits.trace_retention_days * DAY_S
    [(traces, first)] = batch.sql(
        f"SELECT SUM(trace_count), MIN(touched_at) {source}", [is_single], reads=[Conversation]
    )
    if traces is None or (traces <= limits.max_traces and first >= oldest):
        return []
    # Each weighs at least one, so no more than the excess can have to go for the count's sake.
    rows = batch.sql(
        f"SELECT id, trace_count {source} ORDER BY touched_at, seq LIMIT %s",
        [is_single, max(traces - limits.max_traces, 0)],
    )
    dropped = [id for (id,) in batch.sql(f"SELECT id {source} AND touched_at < %s", [is_single, oldest])]
    for id, count in rows:
        # The newest stays even if it is over the limit alone: it is the one being looked at.
        if traces > limits.max_traces and (traces > count or not limits.max_traces):
            dropped.append(id)
            traces -= count
    return dropped


def drop(batch: Batch, ids: list[str]) -> None:
    if not ids:
        return
    held = {hash for (hash,) in batch.select(Holding, "hash", "conversation", ids)}
    chunks.forget(batch, ids)
    batch.delete(Conversation, "id", ids)
    for table in _BY_CONVERSATION:
        batch.delete(table, "conversation", ids)
    batch.delete(Body, "hash", held, _UNHELD)
    batch.notice("conversation", {})


def clear(batch: Batch) -> None:
    batch.settle()
    tables = (*_BY_CONVERSATION, Conversation, Body, Chunk)
    if batch.connection.vendor == "postgresql":  # A plain delete would leave the bytes in its files.
        batch.sql(f"TRUNCATE {gate_first(table._meta.db_table for table in tables)}")
    else:
        for table in tables:
            batch.erase(batch.query(table))
    batch.notice("conversation", {})
