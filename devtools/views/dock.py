"""The foot of every page: work in flight, and whatever Warlock has lost or cannot see."""

import time

from django.http import HttpRequest, HttpResponse
from django.urls import path

from devtools.views.responses import render
from traces import conf
from traces.store import retention, running, status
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


def dock(request: HttpRequest) -> HttpResponse:
    context = dock_context()
    # Only a sweep closes the runs of a killed process. It comes second, so it sees all that has left the strip.
    retention.sweep_soon()
    return render(request, "partials/dock.html", context)


urlpatterns = [path("dock", dock)]
