"""Server-sent events from the store's notices, under WSGI and ASGI."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager, suppress

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse

from devtools.stream import servers
from devtools.stream.feed import Feed
from devtools.stream.hub import Member
from traces.store.errors import StoreUnavailable

# Only a write shows that a WSGI client has gone, so a short beat is what frees its thread.
BEAT_SECONDS = 0.5
HEARTBEAT = b":\n\n"


def respond(request: HttpRequest, *, everything: bool) -> StreamingHttpResponse:
    """Stream the contract's events from now or from `Last-Event-ID`; with `everything`, all kinds."""
    feed = Feed(request.headers.get("Last-Event-ID"), everything=everything)
    events = _async_events(feed) if isinstance(request, ASGIRequest) else _sync_events(feed, request)
    # A Content-Encoding keeps GZipMiddleware, which would hold events back, off the response.
    headers = {"Content-Encoding": "identity", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(
        events if request.method == "GET" else (), content_type="text/event-stream", headers=headers
    )


def _sync_events(feed: Feed, request: HttpRequest) -> Iterator[bytes]:
    """Where no thread can be spared, send what is waiting and end: the client comes back for more."""
    with suppress(StoreUnavailable), servers.spare_thread(request) as may_stay:
        yield feed.opening + feed.read()
        if not may_stay():
            return
        with _waiting() as wait:
            while may_stay() and settings.DEBUG:
                if not feed.is_behind:
                    wait()
                yield feed.read() or HEARTBEAT


@contextmanager
def _waiting() -> Iterator[Callable[[], object]]:
    """Yields a function that waits for a change of the store, or for the next beat."""
    if servers.has_green_threads():
        # The hub's event loop would be running on the app's thread, where Django then refuses every query.
        yield lambda: time.sleep(BEAT_SECONDS)
    else:
        with closing(Member()) as member:
            yield lambda: member.next_change(BEAT_SECONDS).result()


async def _async_events(feed: Feed) -> AsyncIterator[bytes]:
    with suppress(StoreUnavailable), servers.stop_signal() as stopping, closing(Member()) as member:
        yield feed.opening
        while not stopping.is_set() and settings.DEBUG:
            yield await asyncio.to_thread(feed.read) or HEARTBEAT
            if not feed.is_behind:
                await asyncio.wrap_future(member.next_change(BEAT_SECONDS))
