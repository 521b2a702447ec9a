"""Reads conversations, in the JSON API's shapes."""

from typing import Any

from traces.runs.usage import usage_json
from traces.store.batch import storable
from traces.store.connection import session
from traces.store.log import rows
from traces.store.log.writes import decode_head
from traces.store.models.log import Conversation
from traces.times import iso
from traces.transcript import tokens
from traces.transcript.cards import waiting
from traces.transcript.head import Head
from traces.transcript.items import Transcript
from traces.transcript.log import Log
from traces.transcript.showing import Json, compact

MAX_TEXT_CHARACTERS = 20_000


def listing(limit: int = 200, offset: int = 0, session_id: str | None = None) -> Json:
    """`{total, conversations}`, the one last added to first."""
    with session():
        found = Conversation.objects.filter(**compact(session_id=session_id and storable(session_id)))
        page = found.order_by("-seq").values_list("data", "is_imported")[offset : offset + limit]
        return {
            "total": found.count(),
            "conversations": [_row(decode_head(data), is_imported) for data, is_imported in page],
        }


def row(id: str) -> Json | None:
    stored = _stored(id)
    return _row(*stored) if stored else None


def _stored(id: str) -> tuple[Head, Any] | None:
    found = rows.select("SELECT data, is_imported FROM warlock_conversation WHERE id = %s", [id])
    return (decode_head(found[0][0]), found[0][1]) if found else None


def _row(head: Head, is_imported: Any) -> Json:
    return compact(
        id=head.id,
        sessionId=head.session_id,
        title=head.title,
        models=head.models,
        moreModels=head.has_more_models,
        status=head.status,
        **waiting(head, head.turn_of(head.tips[-1].call) if head.tips else None, head.updated_at),
        startedAt=None if head.started_at is None else iso(head.started_at),
        updatedAt=None if head.updated_at is None else iso(head.updated_at),
        traceCount=head.trace_count,
        turnCount=head.turn_count,
        callCount=head.call_count,
        findings=[{"kind": kind, "times": times} for kind, times in head.findings.items()],
        imported=bool(is_imported),
        **usage_json(head.usage),
    ) | {"costPartial": head.unpriced > 0}


def transcript(
    id: str, *, limit: int | None = None, offset: int = 0, max_text: int | None = MAX_TEXT_CHARACTERS
) -> Json | None:
    """A conversation's row with its `traces`, or None if it is not kept. `limit` and `offset` count calls."""
    with session():
        log = rows.load(id)
        return fold(log, limit, offset, max_text) if log else None


def fold(log: Log, limit: int | None, offset: int, max_text: int | None) -> Json | None:
    """The `transcript` of a log that is already loaded. Needs a session."""
    if (stored := _stored(log.id)) is None:
        return None
    window = range(offset + 1, offset + 1 + (len(log.events) if limit is None else limit))
    traces = Transcript(log, stored[0], window, max_text).traces()
    return _row(*stored) | {"offset": offset, "contextGrowth": tokens.growth(log), "traces": traces}


def counts() -> dict[str, int]:
    """How many `conversations` and model `traces` are kept."""
    [(conversations, traces)] = rows.select("SELECT COUNT(*), SUM(trace_count) FROM warlock_conversation")
    return {"conversations": conversations, "traces": traces or 0}
