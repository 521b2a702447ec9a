"""What every page needs of the store: its place in the stream, and the dock's running work and warnings."""

import time
from contextlib import suppress

from django.http import HttpRequest

from traces import conf
from traces.store import notices, retention, running, status
from traces.store.connection import session
from traces.store.errors import StoreUnavailable
from traces.times import from_iso

CURSOR = "warlock.cursor"
MAX_RUNNING_SHOWN = 6


def opened(request: HttpRequest) -> None:
    """Call before a page's own queries: a change after the cursor then always reaches the page."""
    retention.sweep_soon()
    with suppress(StoreUnavailable):
        request.META[CURSOR] = notices.bounds()[1]


def dock_context() -> dict[str, object]:
    try:
        with session():
            work, health = running.current(), status.current()
    except StoreUnavailable:
        # The page itself says so, and how to fix it.
        return {}
    return {
        "running": [
            {**entry, "elapsed": max(round((time.time() - from_iso(entry["startedAt"])) * 1000), 0)}
            for entry in work[:MAX_RUNNING_SHOWN]
        ],
        "more_running": max(len(work) - MAX_RUNNING_SHOWN, 0),
        "health": health,
        "lost": sum(health.losses.values()),
        "problems": conf.problems(),
    }
