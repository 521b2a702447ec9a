"""One client's place among the store's notices, and the text that moves it on."""

from traces.store import notices
from traces.store.connection import session

PUBLIC_KINDS = ("ai", "request", "clear")
BATCH = 500
RETRY_MS = 500
UNKNOWN = -1


class Feed:
    def __init__(self, last_event_id: str | None, *, everything: bool) -> None:
        self._everything = everything
        self._cursor = _parse(last_event_id.strip()) if last_event_id else notices.bounds()[1]
        self.is_behind = False

    @property
    def opening(self) -> bytes:
        """Gives the client an id at once, so that a reconnection before the first event loses nothing."""
        return b"retry: %d\n" % RETRY_MS + self._position()

    def read(self) -> bytes:
        """The next events. A place that the store no longer has, or never had, gets a `clear`."""
        changes = self._changes()
        self.is_behind = len(changes) == BATCH
        if not changes:
            return b""
        self._cursor = changes[-1].seq
        wanted = (change for change in changes if self._everything or change.kind in PUBLIC_KINDS)
        return b"".join(_event(*change) for change in wanted) + self._position()

    def _changes(self) -> list[notices.Change]:
        with session():
            oldest, newest = notices.bounds()
            if self._cursor == newest:
                return []
            changes = notices.after(self._cursor, BATCH) if self._cursor != UNKNOWN else []
        # Clear deletes the notices before its own, and nothing is lost with them.
        if changes and (self._cursor >= oldest - 1 or changes[0].kind == "clear"):
            return changes
        return [notices.Change(newest, "clear", b"{}")]

    def _position(self) -> bytes:
        if self._everything:
            return _event(self._cursor, "position", b"%d" % self._cursor)
        return b"id: %d\n\n" % self._cursor


def _parse(event_id: str) -> int:
    return int(event_id) if event_id.isdecimal() and len(event_id) < 19 else UNKNOWN


def _event(seq: int, kind: str, data: bytes) -> bytes:
    return b"id: %d\nevent: %s\ndata: %s\n\n" % (seq, kind.encode(), data)
