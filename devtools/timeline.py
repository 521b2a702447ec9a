"""What the watchers add to: entries by panel, within caps, and true counts beyond them."""

import time
from typing import TYPE_CHECKING, Any

from devtools.watchers.origin import Origin, origin
from traces.context import Scope, current_scope, current_span

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange
    from traces.spans import Span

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
    def __init__(self, record_id: str, request_id: str | None, client_request_id: str | None) -> None:
        super().__init__(record_id, request_id, client_request_id)
        self.panels: dict[str, Panel] = {}
        self.size = 0
        self.query_seconds = 0.0
        self.unlisted_queries: dict[tuple[str, str, Origin], list[float]] = {}  # count and seconds
        # Requests to a model's path. Only the writer, by their bodies, can tell if they are calls.
        self.maybe_calls: list[Exchange] = []
        self.undecided: list[Exchange] = []

    def admits(self, name: str, notable: bool = False) -> bool:
        """Count one more entry, and say whether there is room to `add` it."""
        panel = self.panels.get(name) or self.panels.setdefault(name, Panel())
        panel.count += 1
        spare = MAX_NOTABLE if notable else 0
        if len(panel.entries) < MAX_ENTRIES + spare and panel.size < MAX_BYTES * (1 + notable):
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
