"""Keeps the store within its limits, and empties it on request."""

from collections.abc import Callable, Mapping

from traces import conf
from traces.store import (
    erasure,
    error_text,
    folder,
    limits,
    notices,
    reported,
    request_writes,
    run_writes,
    running,
    status,
)
from traces.store.batch import Batch, transaction
from traces.store.log import pruning
from traces.store.models.shared import Notice
from traces.store.writer import brings_a_sweep, flush, writer

Step = Callable[[Batch], None]
Overrides = Mapping[str, float | bool | None]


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
    error_text.sweep,
    _sweep_notices,
    erasure.sweep,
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
    writer.submit(brings_a_sweep)


def clear() -> None:
    """Delete all requests and runs. Model traces stay."""
    flush(timeout=2)
    with transaction() as batch:
        for step in _CLEARS:
            step(batch)
        batch.erase(batch.query(Notice))
        batch.set(status.LOSSES, {})
        folder.forget_removal(conf.current().data_dir)
        batch.notice("clear", {})
        erasure.owe_wipe(batch)
    erasure.try_wipe()


def delete_content(*, quoted: bool = False, overrides: Overrides | None = None) -> None:
    """Delete every model trace, HTTP body and error message of a run, and leave none of their bytes in the files.

    `quoted` adds all else that may quote content. `overrides` take effect in the same transaction.
    """

    def delete(batch: Batch) -> None:
        for step in (pruning.clear, request_writes.erase_bodies, error_text.erase, erasure.mark):
            step(batch)
        if quoted:
            request_writes.erase_quotable(batch)
        erasure.owe_wipe(batch)
        _override(batch, overrides or {})

    _change(delete)
    folder.delete_set_aside(conf.current().data_dir)
    erasure.patiently(erasure.wipe)


def override_limits(**changes: float | bool | None) -> None:
    """Set limits, by their names in `limits.Limits`, over the app's own. None resets one. Prunes at once."""

    def override(batch: Batch) -> None:
        _override(batch, changes)
        sweep(batch)

    _change(override)


def _override(batch: Batch, changes: Overrides) -> None:
    if unknown := changes.keys() - limits.Limits._fields:
        raise TypeError(f"No such limit: {', '.join(unknown)}")
    merged = batch.settings.get(limits.OVERRIDES, {}) | dict(changes)
    batch.set(limits.OVERRIDES, {name: value for name, value in merged.items() if value is not None})
    batch.notice("status", {})


def _change(step: Step) -> None:
    """After all that this process has captured, and as soon as other writers allow."""

    def commit() -> None:
        with transaction() as batch:
            step(batch)

    flush(timeout=5)
    erasure.patiently(commit)
