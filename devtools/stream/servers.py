"""What an endless response must know about its server: may it keep a thread, and is it time to stop?"""

import _thread
import inspect
import signal
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from traceback import walk_stack
from typing import Any

from django.http import HttpRequest

_held: set[int] = set()
_listening: set[threading.Event] = set()


@contextmanager
def spare_thread(request: HttpRequest) -> Iterator[Callable[[], bool]]:
    """Yields a test of whether a stream may go on holding this WSGI thread.

    A server that is not known here may have few threads, or wait for each of them before it stops.
    """
    worker = _gunicorn_worker()
    if not request.META.get("wsgi.multithread"):
        yield lambda: False
    elif worker is None:
        is_own = _has_own_thread()
        yield lambda: is_own
    # Gunicorn's pool is fixed, so at least half of it is left to the app.
    elif 1 < worker.cfg.threads < 2 * (len(_held) + 1):
        yield lambda: False
    else:
        _held.add(id(request))
        try:
            yield lambda: worker.alive
        finally:
            _held.discard(id(request))


def has_green_threads() -> bool:
    """Whether a library such as gevent has replaced threads with ones that take turns on a real one."""
    return not inspect.isbuiltin(_thread.start_new_thread)


def _has_own_thread() -> bool:
    """`runserver` and its like start a thread for each connection, and do not wait for it when they stop."""
    target = socketserver.ThreadingMixIn.process_request_thread.__code__
    return threading.current_thread().daemon and any(
        frame.f_code is target for frame, _ in walk_stack(inspect.currentframe())
    )


def _gunicorn_worker() -> Any:
    """Gunicorn waits for open responses before it stops, and only its worker knows that it is stopping."""
    for frame, _ in walk_stack(inspect.currentframe()):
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
