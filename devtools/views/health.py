"""What the foot of every page shows: work in flight, and whatever Warlock has lost or cannot see."""

import time

from traces import conf
from traces.store import running, status
from traces.store.connection import session
from traces.store.errors import StoreUnavailable
from traces.times import from_iso

MAX_RUNNING_SHOWN = 6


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
