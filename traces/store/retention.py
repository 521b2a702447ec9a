"""Keeps the store within its limits, and empties it on request."""

from collections.abc import Callable

from traces.store import limits, notices, reported, request_writes, run_writes, running, status
from traces.store.batch import Batch, transaction
from traces.store.connection import compact
from traces.store.log import pruning
from traces.store.models.shared import Notice
from traces.store.writer import flush, writer

Step = Callable[[Batch], None]


def _sweep_notices(batch: Batch) -> None:
    newest = "(SELECT MAX(seq) FROM warlock_notice)"
    batch.sql(f"DELETE FROM warlock_notice WHERE seq <= {newest} - %s", [notices.KEPT], reads=[Notice])


# Each runs after most batches, so it must be cheap when it has nothing to do.
_SWEEPS: list[Step] = [
    running.sweep,
    run_writes.sweep,
    request_writes.sweep,
    reported.sweep,
    pruning.sweep,
    _sweep_notices,
]
_CLEARS: list[Step] = [
    run_writes.clear,
    request_writes.clear,
    reported.clear,
]


def sweep(batch: Batch) -> None:
    for step in _SWEEPS:
        step(batch)
        batch.settle()


def sweep_soon() -> None:
    """Have the writer prune, as it does after any write."""
    writer.submit(lambda: lambda batch: None)


def clear() -> None:
    """Delete all requests and runs. Model traces stay."""
    flush(timeout=2)
    with transaction() as batch:
        for step in _CLEARS:
            step(batch)
        batch.erase(batch.query(Notice))
        batch.set(status.LOSSES, {})
        batch.notice("clear", {})
    compact()


def delete_content(*also: Step) -> None:
    """Delete every model trace and HTTP body, and leave none of their bytes in the files."""
    flush(timeout=5)
    with transaction() as batch:
        for step in (pruning.clear, request_writes.erase_bodies, *also):
            step(batch)
    compact()


def override_limits(**changes: float | bool | None) -> None:
    """Set limits, by their names in `limits.Limits`, over the app's own. None resets one. Prunes at once."""
    if unknown := changes.keys() - limits.Limits._fields:
        raise TypeError(f"No such limit: {', '.join(unknown)}")
    flush(timeout=5)
    with transaction() as batch:
        merged = batch.settings.get(limits.OVERRIDES, {}) | changes
        batch.set(limits.OVERRIDES, {name: value for name, value in merged.items() if value is not None})
        batch.notice("status", {})
        sweep(batch)
