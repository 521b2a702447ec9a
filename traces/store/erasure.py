"""Sees a deletion through: to the files' bytes, and to the records that were still on their way."""

import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings

from traces.clock import steady
from traces.store import limits
from traces.store.batch import Batch, transaction
from traces.store.connection import compact, session
from traces.store.errors import StoreUnavailable
from traces.store.writer import Job, Poller, brings_a_sweep, writer

PATIENCE_S = 10.0
PAUSE_S = 0.05
RETRY_AFTER_S = 5.0
# When rows were deleted whose bytes may still be in the files.
UNWIPED = "content.unwipedSince"
_ERASED_AT = "content.erasedAt"
_STILL_THERE = (
    "The records are deleted, but another program is using the store, so their bytes may still be in its "
    "files. Close that program: Warlock keeps trying."
)


class _Retry:
    at: float | None = None  # when this process next tries the wipe that it could not do


def mark(batch: Batch) -> None:
    """All content is being deleted."""
    batch.set(_ERASED_AT, time.time())
    batch.forget()


def covers(batch: Batch, started_at: float) -> bool:
    """Whether work began before content was last deleted, so that storing its text would bring some back."""
    return bool(started_at <= batch.settings.get(_ERASED_AT, 0))


def owe_wipe(batch: Batch) -> None:
    """Saved with the deletion itself, so that a crash or a blocked wipe leaves the work to a later sweep."""
    batch.set(UNWIPED, time.time())
    _Retry.at = None  # A new deletion does not wait out the pause that an earlier one earned.


def patiently(work: Callable[[], None]) -> None:
    """Try again for as long as someone else holds the store, up to `PATIENCE_S`."""
    deadline = steady() + PATIENCE_S
    while True:
        try:
            return work()
        except StoreUnavailable as error:
            if not error.is_passing or steady() > deadline:
                raise
        time.sleep(PAUSE_S)


def wipe() -> None:
    """Rewrite the files without what was deleted. If it can't, raises `StoreUnavailable` and tries later."""
    try:
        with session():
            owed = limits.saved_settings().get(UNWIPED)
        compact()
    except StoreUnavailable as error:
        _Retry.at = steady() + RETRY_AFTER_S
        writer.wake()
        raise (StoreUnavailable(_STILL_THERE, is_passing=True) if error.is_passing else error) from None
    _Retry.at = None
    with suppress(StoreUnavailable), transaction() as batch:
        if batch.settings.get(UNWIPED) == owed:  # Nothing more was deleted meanwhile.
            batch.set(UNWIPED, None)
            batch.notice("status", {})


def try_wipe() -> None:
    with suppress(StoreUnavailable):  # The Settings page says that it is still owed.
        wipe()


def sweep(batch: Batch) -> None:
    if batch.settings.get(UNWIPED) and _Retry.at is None:
        batch.committed.append(try_wipe)


def _take_due(flushing: bool) -> list[Job]:
    """An idle app writes nothing, so no sweep would come by itself."""
    if (at := _Retry.at) and steady() < at:
        return []
    _Retry.at = None
    return [Job(time.time(), 0, brings_a_sweep)] if settings.DEBUG else []


writer.pollers.append(Poller(lambda: _Retry.at is not None, _take_due))
