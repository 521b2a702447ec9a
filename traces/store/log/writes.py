"""Appends to the log, and keeps its indexes in step."""

from collections.abc import Iterable, Iterator

import msgspec

from traces.context import new_id
from traces.formats.jsontext import dumps
from traces.formats.neutral import Message
from traces.store.batch import Batch
from traces.store.log import rows
from traces.store.log.rows import link_key
from traces.store.models.log import (
    Body,
    Bundle,
    Chunk,
    Conversation,
    Events,
    Holding,
    Import,
    Link,
)
from traces.transcript import events
from traces.transcript.events import Payload
from traces.transcript.head import Head
from traces.transcript.log import Log, holds_history

MAX_CANDIDATES = 200
EVENTS_PER_ROW = 32
MIN_BUNDLED = 8
MAX_TITLE_CHARACTERS = 120

_Linked = events.Request | events.Answered | events.ToolCalled

decode_head = msgspec.json.Decoder(Head).decode


class Conversations:
    """The conversations that a batch touches. Get it with `batch.collector(Conversations)`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._heads: dict[str, Head] = {}
        self._sessions: dict[str, Head] = {}
        self._stored: set[str] = set()
        self._changed: dict[str, Head] = {}
        self._lines: dict[str, list[bytes]] = {}  # events, by conversation
        self._bodies: set[str] = set()

    def start(self, session_id: str | None) -> Head:
        head = Head(new_id())
        self._heads[head.id] = head
        if session_id:
            self._sessions[session_id] = head
        return head

    def of_session(self, session_id: str) -> Head | None:
        if session_id not in self._sessions:
            self._load("session_id", [session_id])
        return self._sessions.get(session_id)

    def heads(self, ids: Iterable[str]) -> dict[str, Head]:
        """Those that are still kept. An imported conversation takes no new events, so it is not among them."""
        wanted = list(ids)
        if missing := {id for id in wanted if id not in self._heads}:
            self._load("id", missing)
        return {id: self._heads[id] for id in wanted if id in self._heads}

    def _load(self, key: str, values: Iterable[str]) -> None:
        for is_imported, data in self._batch.select(Conversation, "is_imported, data", key, values):
            if not is_imported:
                head = decode_head(data)
                head = self._heads.setdefault(head.id, head)
                self._stored.add(head.id)
                if head.session_id:
                    self._sessions[head.session_id] = head

    def linked(
        self, key: int, within: Head | None = None, likely: str | None = None
    ) -> list[tuple[Head, str]]:
        """The calls under that key, newest first, each with its conversation.

        If the `likely` call is among them, and nothing has gone on from it, it is the only one given.
        """
        condition, only = ("AND conversation || '' = %s", [within.id]) if within else ("", [])
        found = self._batch.sql(
            f"SELECT conversation, call FROM warlock_link WHERE key = %s {condition} ORDER BY seq DESC LIMIT %s",
            [key, *only, MAX_CANDIDATES],
            reads=[Link],
        )
        for head in self.heads(id for id, call in found if call == likely).values():
            if likely and head.is_tip(likely):
                return [(head, likely)]
        heads = self.heads(id for id, _ in found)
        return [(heads[id], call) for id, call in found if id in heads]

    def append(self, head: Head, trace: str, at: float, payload: Payload) -> None:
        at = round(at, 4)
        self._lines.setdefault(head.id, []).append(events.encode(trace, at, payload))
        head.apply(trace, at, payload)
        _link(self._batch, head.id, payload)
        self._changed[head.id] = self._changed.pop(head.id, head)

    def hold(self, head: Head, hash: str, packed: bytes) -> None:
        key = bytes.fromhex(hash)
        if hash not in self._bodies:
            self._bodies.add(hash)
            self._batch.insert(Body, hash=key, data=packed)
        self._batch.insert(Holding, conversation=head.id, hash=key)

    def hold_new(self, head: Head, bodies: dict[str, bytes]) -> None:
        """Store bodies that are not yet packed, and that no other conversation is likely to have."""
        if len(bodies) >= MIN_BUNDLED:
            self.bundle(head, bodies)
            return
        for hash, body in bodies.items():
            self.hold(head, hash, rows.pack(body))

    def bundle(self, head: Head, bodies: dict[str, bytes]) -> None:
        """Store bodies in one row, for this conversation alone."""
        data = rows.pack(msgspec.msgpack.encode(list(bodies.values())))
        self._batch.insert(Bundle, conversation=head.id, hashes=bytes.fromhex("".join(bodies)), data=data)

    def log(self, head: Head, newest: int = rows.ALL) -> Log | None:
        """The conversation as it stands, this batch's events included."""
        insert_events(self._batch, head.id, self._lines.pop(head.id, []))
        self._batch.write_waiting(Events, Body, Bundle, Holding)
        return rows.load(head.id, newest)

    def settle(self) -> None:
        self._batch.delete(Conversation, "id", self._stored.intersection(self._changed))
        for head in self._changed.values():
            insert_events(self._batch, head.id, self._lines.pop(head.id, []))
            _save(self._batch, head)


def insert_events(batch: Batch, conversation: str, lines: list[bytes]) -> None:
    for start in range(0, len(lines), EVENTS_PER_ROW):
        batch.insert(
            Events,
            conversation=conversation,
            data=rows.pack(b"\n".join(lines[start : start + EVENTS_PER_ROW])),
        )


def _save(batch: Batch, head: Head, imported_at: float | None = None) -> None:
    batch.insert(
        Conversation,
        id=head.id,
        session_id=head.session_id,
        is_imported=imported_at is not None,
        is_single=head.call_count <= 1,
        trace_count=max(head.trace_count, 1),
        touched_at=imported_at or max(head.updated_at or 0, head.received_at or 0),
        data=dumps(head),
    )
    batch.notice("conversation", {"id": head.id})


def _link(batch: Batch, conversation: str, payload: Payload) -> None:
    if isinstance(payload, _Linked):
        for key in _keys(payload):
            batch.insert(Link, key=key, conversation=conversation, call=payload.call)


def _keys(payload: _Linked) -> Iterator[int]:
    if isinstance(payload, events.Answered):
        yield from payload.keys
    elif isinstance(payload, events.Request):
        yield link_key("call", payload.call)
        if payload.server_state and holds_history(payload.format, None, payload.server_state):
            yield link_key("state", payload.server_state)
    elif payload.id:
        yield link_key("tool", payload.id)


def title_of(messages: Iterable[Message | None]) -> str | None:
    """The start of the first words of the user's."""
    for message in messages:
        if message and message.role == "user":
            for part in message.parts:
                if part.kind == "text" and (words := part.text[:1000].split()):
                    line = " ".join(words)
                    return line[:MAX_TITLE_CHARACTERS] + "…" * (len(line) > MAX_TITLE_CHARACTERS)
    return None


def index(batch: Batch, conversation: str, imported_at: float | None) -> None:
    """Make a conversation's index rows from its log."""
    batch.write_waiting(Events, Body, Holding)
    if (log := rows.load(conversation)) is None:
        return
    head = Head(conversation)
    for event in log.events:
        head.apply(*event)
        if imported_at is None or isinstance(event.payload, events.Request):
            _link(batch, conversation, event.payload)
    head.title = title_of(
        log.message(call, hash) for call in log.calls.values() for _, hash in call.request.added
    )
    _save(batch, head, imported_at)


def rebuild(batch: Batch) -> None:
    """Drop every index, and make it again from the log."""
    batch.settle()
    for table in (Conversation, Link, Chunk):
        batch.erase(batch.query(table))
    imported = dict(batch.query(Import).values_list("conversation", "at"))
    for (id,) in batch.sql("SELECT conversation FROM warlock_events GROUP BY conversation ORDER BY MAX(seq)"):
        index(batch, id, imported.get(id))
