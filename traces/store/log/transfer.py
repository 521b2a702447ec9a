"""Exports a conversation as self-contained JSON, and imports one. See docs/export-format.md."""

import time
from typing import Any, NamedTuple

from msgspec import Raw

from traces.formats.jsontext import dumps, loads
from traces.store.batch import Batch, transaction
from traces.store.connection import session
from traces.store.log import conversations, pruning, rows, writes
from traces.store.models.log import Body, Holding, Import
from traces.transcript import exports
from traces.transcript.exports import FORMAT, Export, ImportRefused
from traces.transcript.sent import hash_of


class Imported(NamedTuple):
    id: str
    is_new: bool  # false if the store had it already


def export(id: str) -> bytes | None:
    with session():
        summary, log = conversations.row(id), rows.stored_events(id).split(b"\n")
        if summary is None:
            return None
        bodies = {hash: body.decode(errors="replace") for hash, body in sorted(rows.held_bodies(id).items())}
        imported = rows.select("SELECT data FROM warlock_import WHERE conversation = %s", [id])
    others = loads(bytes(imported[0][0])) if imported else {}
    return dumps({"format": FORMAT, "id": id, **others, "events": [*map(_as_json, log)], "bodies": bodies})


def _as_json(event: bytes) -> Any:
    try:
        loads(event)
    except ValueError:  # damaged on disk
        return {"kind": "unreadable", "payload": event.decode(errors="replace")}
    return Raw(event)


def import_conversation(data: bytes) -> Imported:
    """Store an export under its own id. Raises `ImportRefused`."""
    as_given = exports.read(data)
    given = exports.masked(as_given)
    packed = {hash: rows.pack(body) for hash, body in given.bodies.items()}
    with transaction() as batch:
        if not (batch.limits.record_content and batch.limits.max_traces):
            raise ImportRefused("Recording content is switched off, so nothing can be imported.", 409)
        if stored := rows.stored_events(given.id):
            if any(_is_start_of(version, stored.split(b"\n")) for version in (as_given, given)):
                return Imported(given.id, is_new=False)
            raise ImportRefused(f"A different conversation with the id {given.id} is already stored.", 409)
        _store(batch, given, packed)
        pruning.sweep(batch)
    return Imported(given.id, is_new=True)


def _is_start_of(given: Export, stored: list[bytes]) -> bool:
    """The stored conversation may have gone on since the export was made."""
    known = [dumps(loads(dumps(_as_json(event)))) for event in stored[: len(given.events)]]
    return known == given.events and given.bodies.items() <= rows.held_bodies(given.id).items()


def _store(batch: Batch, given: Export, packed: dict[str, bytes]) -> None:
    writes.insert_events(batch, given.id, given.events)
    for hash, body in given.bodies.items():
        key, is_sound = bytes.fromhex(hash), hash_of(body) == hash
        batch.insert(Holding, conversation=given.id, hash=key, data=None if is_sound else packed[hash])
        if is_sound:
            batch.insert(Body, hash=key, data=packed[hash])
    now = time.time()
    batch.insert(Import, conversation=given.id, at=now, data=dumps(given.others))
    writes.index(batch, given.id, now)
