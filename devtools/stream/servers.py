"""What an endless response must know about its server: may it keep a thread, and is it time to stop?"""

import inspect
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.http import HttpRequest

# `runserver --nothreading` claims to be multithreaded, but answers on the thread that accepts.
ACCEPTING_THREADS = ("MainThread", "django-main-thread")

_held: set[int] = set()
_listening: set[threading.Event] = set()


@contextmanager
def spare_thread(request: HttpRequest) -> Iterator[Callable[[], bool]]:
    """Yields a test of whether a stream may go on holding this WSGI thread."""
    worker = _gunicorn_worker()
    threaded = (
        request.META.get("wsgi.multithread") and threading.current_thread().name not in ACCEPTING_THREADS
    )
    # Gunicorn's pool is fixed, so at least half of it is left to the app.
    if not threaded or (worker and 1 < worker.cfg.threads < 2 * (len(_held) + 1)):
        yield lambda: False
        return
    _held.add(id(request))
    try:
        yield lambda: worker is None or worker.alive
    finally:
        _held.discard(id(request))


def _gunicorn_worker() -> Any:
    """Gunicorn waits for open responses before it stops, and only its worker knows that it is stopping."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith("gunicorn.workers."):
            owner = frame.f_locals.get("self")
            if hasattr(owner, "alive"):
                return owner
    return None


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Yields an event set on SIGINT or SIGTERM. Uvicorn waits for open responses before it stops."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _relay(number)
    stopping = threading.Event()
    _listening.add(stopping)
    try:
        yield stopping
    finally:
        _listening.discard(stopping)


def _relay(number: signal.Signals) -> None:
    handler = signal.getsignal(number)
    if callable(handler) and getattr(handler, "func", None) is not _announce:
        signal.signal(number, partial(_announce, handler))


def _announce(handler: Callable[..., object], *received: object) -> None:
    for stopping in list(_listening):
        stopping.set()
    handler(*received)
