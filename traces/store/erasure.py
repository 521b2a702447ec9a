"""Sees a deletion through: to the files' bytes, and to the records that were still on their way."""

import time
from collections.abc import Callable
from contextlib import suppress

from traces.store import limits
from traces.store.batch import Batch, transaction
from traces.store.connection import compact, session
from traces.store.errors import StoreUnavailable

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

_retry_at = 0.0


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


def patiently(work: Callable[[], None]) -> None:
    """Try again for as long as someone else holds the store, up to `PATIENCE_S`."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return work()
        except StoreUnavailable as error:
            if not error.is_passing or time.monotonic() > deadline:
                raise
        time.sleep(PAUSE_S)


def wipe() -> None:
    """Rewrite the files without what was deleted. Raises `StoreUnavailable`, and leaves it owed, if it can't."""
    try:
        with session():
            owed = limits.saved_settings().get(UNWIPED)
        compact()
    except StoreUnavailable as error:
        raise (StoreUnavailable(_STILL_THERE, is_passing=True) if error.is_passing else error) from None
    with suppress(StoreUnavailable), transaction() as batch:
        if batch.settings.get(UNWIPED) == owed:  # Nothing more was deleted meanwhile.
            batch.set(UNWIPED, None)
            batch.notice("status", {})


def try_wipe() -> None:
    global _retry_at
    try:
        wipe()
    except StoreUnavailable:  # A later sweep tries again, and the Settings page says so.
        _retry_at = time.monotonic() + RETRY_AFTER_S


def sweep(batch: Batch) -> None:
    if batch.settings.get(UNWIPED) and time.monotonic() >= _retry_at:
        batch.committed.append(try_wipe)
