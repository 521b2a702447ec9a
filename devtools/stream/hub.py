"""Wakes this process's streams when the store changes, through a private Channels layer.

The layer lives on one background event loop, so WSGI threads and any ASGI loop can share it. Its messages
only say "look again": each stream reads the notices itself, and loses nothing if a message is dropped.
"""

import asyncio
import contextvars
import os
import threading
import uuid
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from channels.layers import InMemoryChannelLayer  # type: ignore[import-untyped]

from traces.clock import steady
from traces.store import notices
from traces.store.errors import StoreUnavailable

GROUP = "streams"
# How soon another process's records are noticed. This process's own writer needs no polling.
POLL_SECONDS = 0.04


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return steady()


class Hub:
    def __init__(self) -> None:
        self._layer = InMemoryChannelLayer(capacity=1)
        self._written = asyncio.Event()
        self._members = 0
        self._watcher: asyncio.Task[None] | None = None
        self._loop = _Loop()
        # One look at a time needs one thread. The default pool may start more when the machine is busy.
        self._loop.set_default_executor(ThreadPoolExecutor(1, "warlock-stream"))
        threading.Thread(target=self._loop.run_forever, name="warlock-stream", daemon=True).start()

    def submit(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        # In an empty context, so that the watcher holds on to nothing of the request that started it.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, self._loop)

    def wake(self) -> None:
        self._loop.call_soon_threadsafe(self._written.set)

    async def join(self, channel: str) -> None:
        self._members += 1
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        await self._layer.group_add(GROUP, channel)

    async def leave(self, channel: str) -> None:
        self._members -= 1
        await self._layer.group_discard(GROUP, channel)

    async def receive(self, channel: str, timeout: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._layer.receive(channel), timeout)

    async def _watch(self) -> None:
        seen = None
        while self._members:
            self._written.clear()
            # RuntimeError: the interpreter is exiting, and lends no more threads.
            with suppress(StoreUnavailable, RuntimeError):
                if (bounds := await asyncio.to_thread(notices.bounds)) != seen:
                    seen = bounds
                    await self._layer.group_send(GROUP, {"type": "changed"})
            with suppress(TimeoutError):
                await asyncio.wait_for(self._written.wait(), POLL_SECONDS)


class Member:
    """One stream's membership of the group. Usable from any thread or loop; `close` it when done."""

    def __init__(self) -> None:
        self._channel = uuid.uuid4().hex
        with _starting:
            self._hub = _hub(os.getpid())
        self._hub.submit(self._hub.join(self._channel))
        notices.listeners.append(self._hub.wake)

    def next_change(self, timeout: float) -> Future[None]:
        """Resolves when the store has changed, or after `timeout` seconds."""
        return self._hub.submit(self._hub.receive(self._channel, timeout))

    def close(self) -> None:
        notices.listeners.remove(self._hub.wake)
        self._hub.submit(self._hub.leave(self._channel))


_starting = threading.Lock()


@cache
def _hub(pid: int) -> Hub:
    """One for each process, since a forked child has lost its parent's thread."""
    return Hub()
