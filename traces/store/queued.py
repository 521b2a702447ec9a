"""Tells a worker which request queued its task."""

from contextlib import suppress

from traces.context import Scope
from traces.store.batch import Batch
from traces.store.connection import session
from traces.store.errors import StoreUnavailable
from traces.store.models.queued import Queued
from traces.store.overflow import newest_surplus

KEPT = 50_000


def note(batch: Batch, task_id: str, scope: Scope) -> None:
    batch.insert(
        Queued, task_id=task_id, request_id=scope.request_id, client_request_id=scope.client_request_id
    )
    batch.collector(_Pruning)


class _Pruning:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def settle(self) -> None:
        if (last := newest_surplus(self._batch, Queued, KEPT)) is not None:
            self._batch.sql("DELETE FROM warlock_queued WHERE seq <= %s", [last])


def request_of(task_id: str) -> tuple[str, str | None] | None:
    """Warlock's id and the client's."""
    with suppress(StoreUnavailable), session():
        rows = Queued.objects.filter(task_id=task_id).order_by("-seq")
        return next(iter(rows.values_list("request_id", "client_request_id")[:1]), None)
    return None
