"""Runs and calls in flight. Those of a process that stopped renewing them count as dead."""

import time
from typing import Any

from traces.formats.jsontext import loads
from traces.runs.records import SpanRecord, safe_error
from traces.store.batch import Batch
from traces.store.connection import session
from traces.store.models.shared import Running
from traces.store.run_writes import Runs
from traces.store.spans import read_spans
from traces.times import from_iso

DEAD_AFTER_S = 8.0


def current() -> list[dict[str, Any]]:
    """`{kind: "run" | "call", spanId, name, startedAt, traceId?, requestId?, model?, callSite?}`, oldest first."""
    with session():
        alive = Running.objects.filter(seen_at__gt=time.time() - DEAD_AFTER_S).values_list("data", flat=True)
        return sorted(map(loads, alive), key=lambda entry: entry["startedAt"])


def sweep(batch: Batch) -> None:
    """Close the runs of dead processes, so that the steps they finished can be seen."""
    statement = "SELECT span_id, seen_at, data FROM warlock_running WHERE seen_at < %s"
    dead = batch.sql(statement, [time.time() - DEAD_AFTER_S], reads=[Running])
    for span_id, seen_at, data in dead:
        entry = loads(data)
        if entry["kind"] == "run" and not read_spans(batch, "span_id", [span_id]):
            root = SpanRecord(
                *(entry["traceId"], span_id, entry["name"], "agent", "incomplete"),
                *(from_iso(entry["startedAt"]), seen_at),
                is_root=True,
                request_id=entry.get("requestId"),
                error=safe_error("ProcessStopped", "The process stopped before this run ended."),
                attributes={"abandoned": True},
            )
            batch.collector(Runs).add(root)
    if dead:
        batch.delete(Running, "span_id", [row[0] for row in dead])
        batch.notice("running", {})
