"""One request or job as the watchers fill it in: entries by panel, within caps, and true counts beyond them."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from devtools.copies.exceptions import Raised, copy_exception
from devtools.copies.http import HttpCopy
from devtools.copies.origin import Origin, origin
from traces.context import Scope, current_scope, current_span, new_id
from traces.safety import guarded
from traces.shapes import Status
from traces.snapshot import status_of

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange
    from traces.spans import Span

HTTP = "http"  # the kind of a request
MAX_ENTRIES = 1000  # in each panel
MAX_BYTES = 8 * 1024 * 1024  # in each panel
MAX_NOTABLE = 50  # errors and slow queries that a full panel still takes
ENTRY_BYTES = 300


class Entry:
    """One thing that the app did. `data` holds primitives, in the shape that its watcher gives."""

    __slots__ = ("data", "origin", "seconds", "span", "started_at")

    def __init__(
        self, started_at: float, seconds: float, data: Any, where: Origin, span: "Span | None"
    ) -> None:
        self.started_at, self.seconds, self.data = started_at, seconds, data
        self.origin, self.span = where, span


class Panel:
    __slots__ = ("count", "entries", "size")

    def __init__(self) -> None:
        self.count = self.size = 0
        self.entries: list[Entry] = []


class Timeline(Scope):
    # Most requests never change these, and so pay nothing for them.
    attributes: dict[str, Any] | None = None
    exception: Raised | None = None
    failed_at = 0.0
    outcome: Status = "completed"
    renamed = False  # whether the app chose an id, which runs that are already stored lack
    route_missed = False  # whether a span was stored before the URL had been resolved
    undecided: Sequence["Exchange"] = ()

    def __init__(
        self, kind: str, name: str, request_id: str | None = None, client_request_id: str | None = None
    ) -> None:
        record_id = new_id(16)
        super().__init__(record_id, record_id if kind == HTTP else request_id, client_request_id)
        self.kind, self.name = kind, name
        self.http: HttpCopy | None = None
        self.panels: dict[str, Panel] = {}
        self.size = 0
        self.query_seconds = 0.0
        self.unlisted_queries: dict[tuple[str, str, Origin], list[float]] = {}  # count and seconds
        # Requests to a model's path. Only the writer, by their bodies, can tell if they are calls.
        self.maybe_calls: list[Exchange] = []
        self.ended_at: float | None = None
        self.started_at = time.time()

    def route(self) -> str | None:
        route = self.http.current_route() if self.http else None
        self.route_missed |= route is None
        return route

    @guarded
    def fail(self, error: BaseException) -> None:
        """Note the exception that ended the work. The first one is kept."""
        if self.outcome == "completed":
            self.outcome = status_of(error)
            if self.outcome in ("failed", "incomplete"):
                self.failed_at, self.exception = time.time(), copy_exception(error)
            self.changed()

    def admits(self, name: str, notable: bool = False) -> bool:
        """Count one more entry, and say whether there is room to `add` it."""
        panel = self.panels.get(name) or self.panels.setdefault(name, Panel())
        panel.count += 1
        if len(panel.entries) < MAX_ENTRIES and panel.size < MAX_BYTES:
            return True
        if notable and len(panel.entries) < MAX_ENTRIES + MAX_NOTABLE and panel.size < 2 * MAX_BYTES:
            return True
        self.changed()
        return False

    def add(
        self,
        name: str,
        started_at: float,
        seconds: float,
        data: Any,
        size: int = 0,
        where: Origin | None = None,
    ) -> Entry:
        """Keep an entry that was admitted. `size` is about how many bytes its data holds."""
        span = current_span.get()
        entry = Entry(
            started_at, seconds, data, where or origin(), span if span and span.scope is self else None
        )
        panel = self.panels[name]
        panel.entries.append(entry)
        panel.size += size + ENTRY_BYTES
        self.size += size + ENTRY_BYTES
        self.changed()
        return entry

    def changed(self) -> None:
        """Called after each change."""

    def note_http(self, exchange: "Exchange") -> None:
        if exchange.endpoint is None:
            if self.admits("http"):
                self.add("http", time.time(), 0, exchange, len(exchange.url))
            return
        if len(self.maybe_calls) >= MAX_ENTRIES:
            self.maybe_calls = [earlier for earlier in self.maybe_calls[1:] if not earlier.is_call]
        self.maybe_calls.append(exchange)

    def has_news_of_http(self) -> bool:
        """Whether a request that was open when the record was stored has ended, and was no model call."""
        waiting = [exchange for exchange in self.undecided if not exchange.is_call]
        self.undecided = [exchange for exchange in waiting if not is_settled(exchange)]
        return len(self.undecided) < len(waiting)


def is_settled(exchange: "Exchange") -> bool:
    """Whether an outgoing request has ended, and its `is_call` is final."""
    # The writer empties the headers once it has read the body.
    return exchange.ending is not None and (exchange.endpoint is None or exchange.headers == ())


def active_timeline() -> Timeline | None:
    scope = current_scope.get()
    return scope if isinstance(scope, Timeline) else None
