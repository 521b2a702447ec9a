"""`traces.subscribe`: hands finished runs to the app's own exporters."""

import asyncio
import queue
import threading
from collections.abc import Callable

from traces.arithmetic import own_arithmetic
from traces.forks import on_fork
from traces.safety import logger
from traces.shapes import AiRun

MAX_WAITING = 10_000

Callback = Callable[[AiRun], object]


class _Subscription:
    """One callback on a thread of its own, so that a slow one holds up neither the store nor the others."""

    def __init__(self, callback: Callback) -> None:
        self._callback = callback
        self._failed = False
        self.reset()

    def reset(self) -> None:
        self._waiting: queue.SimpleQueue[Callable[[], AiRun] | threading.Event | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def offer(self, render: Callable[[], AiRun]) -> bool:
        if self._waiting.qsize() >= MAX_WAITING:
            return False
        if self._thread is None:
            self._thread = threading.Thread(target=self._deliver, name="warlock-subscriber", daemon=True)
            self._thread.start()
        self._waiting.put(render)
        return True

    def wait(self, timeout: float) -> None:
        if self._thread not in (None, threading.current_thread()):
            self._waiting.put(done := threading.Event())
            done.wait(timeout)

    def cancel(self) -> None:
        if self in _subscriptions:
            _subscriptions.remove(self)
            self._waiting.put(None)

    def _deliver(self) -> None:
        while (item := self._waiting.get()) is not None:
            if isinstance(item, threading.Event):
                item.set()
                continue
            try:
                with own_arithmetic():
                    run = item()
                result = self._callback(run)
                if asyncio.iscoroutine(result):
                    asyncio.run(result)
            except Exception:
                if not self._failed:
                    logger.exception("A callback given to traces.subscribe raised. It stays subscribed.")
                self._failed = True


_subscriptions: list[_Subscription] = []


def subscribe(callback: Callback) -> Callable[[], None]:
    """Call back with each finished run, off the app's thread. Returns the function that unsubscribes."""
    subscription = _Subscription(callback)
    _subscriptions.append(subscription)
    return subscription.cancel


def publish(render: Callable[[], AiRun]) -> int:
    """Give each subscriber its own copy of a run. Returns how many were too far behind to take it."""
    return sum(not subscription.offer(render) for subscription in list(_subscriptions))


def wait(timeout: float) -> None:
    """Let the subscribers catch up."""
    for subscription in list(_subscriptions):
        subscription.wait(timeout)


def _after_fork() -> None:
    for subscription in _subscriptions:
        subscription.reset()


on_fork(after_in_child=_after_fork)
