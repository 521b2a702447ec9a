"""Finds the record that an id of any kind names. Raises `StoreUnavailable` if it must."""

from collections.abc import Callable
from typing import NamedTuple

from traces.formats.jsontext import dumps
from traces.store.backend import holds_bytes
from traces.store.connection import session
from traces.store.log import rows
from traces.store.run_writes import REPORTED_RESPONSE


class Named(NamedTuple):
    kind: str
    id: str
    trace_id: str | None = None  # of a span


def _record(id: str) -> Named | None:
    found = rows.select("SELECT background FROM warlock_record WHERE id = %s", [id])
    return Named("job" if found[0][0] else "request", id) if found else None


def _run(id: str) -> Named | None:
    return Named("run", id) if _has("run", "trace_id", id) else None


def _conversation(id: str) -> Named | None:
    return Named("conversation", id) if _has("conversation", "id", id) else None


def _span(id: str) -> Named | None:
    if rows.conversation_of(id):
        return Named("call", id)
    finished = "SELECT s.trace_id FROM warlock_span s JOIN warlock_run r ON r.trace_id = s.trace_id"
    found = rows.select(f"{finished} WHERE s.span_id = %s ORDER BY s.seq DESC LIMIT 1", [id])
    return Named("span", id, found[0][0]) if found else None


def _response(id: str) -> Named | None:
    """The log outlives the run, but only knows the ids that a later call could refer to."""
    newest = "SELECT span_id FROM warlock_span WHERE response_id = %s ORDER BY seq DESC LIMIT 1"
    found = rows.select(newest, [id]) or rows.select(newest, [REPORTED_RESPONSE + id])
    found = found or rows.select(
        "SELECT call FROM warlock_link WHERE key = %s ORDER BY seq DESC LIMIT 1",
        [rows.link_key("response", id)],
    )
    return _span(found[0][0]) if found else None


def _session(id: str) -> Named | None:
    if _has("conversation", "session_id", id):
        return Named("session", id)
    return Named("session-runs", id) if _has("run", "session_id", id) else None


def _client_request(id: str) -> Named | None:
    """Clients may reuse an id, and runs are kept apart from their requests."""
    found = rows.select(
        "SELECT id FROM warlock_record WHERE client_request_id = %s AND kind = 'http' LIMIT 2", [id]
    )
    if found:
        return Named("requests", id) if len(found) > 1 else Named("request", found[0][0])
    return (
        Named("request-runs", id)
        if _has("run", "request_id", id) or _has("run", "client_request_id", id)
        else None
    )


def _task(id: str) -> Named | None:
    """A queue's own id for a job is among the job's attributes."""
    with session() as connection:
        holds = holds_bytes(connection, "d.quotable")
    found = rows.select(
        "SELECT r.id FROM warlock_record r JOIN warlock_detail d ON d.seq = r.seq "
        f"WHERE r.background = %s AND {holds} ORDER BY r.seq DESC LIMIT 1",
        [True, b'"taskId":' + dumps(id)],
    )
    return Named("job", found[0][0]) if found else None


def _has(table: str, column: str, id: str) -> bool:
    return bool(rows.select(f"SELECT 1 FROM warlock_{table} WHERE {column} = %s LIMIT 1", [id]))


# Warlock's own ids come first: they are unique. Those that need a scan come last.
_KINDS: list[Callable[[str], Named | None]] = [
    _record,
    _run,
    _conversation,
    _span,
    _response,
    _session,
    _client_request,
    _task,
]


def find(id: str) -> Named | None:
    return next(filter(None, (kind(id) for kind in _KINDS)), None)
