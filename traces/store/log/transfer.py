"""Exports a conversation as self-contained JSON, and imports one. See docs/export-format.md."""

import re
import time
from typing import Any, NamedTuple

from msgspec import Raw

from traces.formats.jsontext import dumps, loads
from traces.store.batch import Batch, transaction
from traces.store.connection import session
from traces.store.log import conversations, pruning, rows, writes
from traces.store.models.log import Body, Holding, Import
from traces.transcript.redaction import mask_json
from traces.transcript.sent import hash_of

FORMAT = 1
MAX_IMPORT_BYTES = 128 * 1024 * 1024
MAX_ENTRIES = 500_000  # of events, and of bodies

_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{32}")
_QUOTED_HASH = re.compile(rb'"[0-9a-f]{32}"')


class ImportRefused(Exception):
    """Nothing was changed. The message says why, and `status` is the HTTP status that fits."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Imported(NamedTuple):
    id: str
    is_new: bool  # false if the store had it already


class _Export(NamedTuple):
    id: str
    events: list[bytes]
    bodies: dict[str, bytes]
    others: dict[str, Any]  # members that this release does not know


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
    as_given = _read(data)
    given = _masked(as_given)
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


def _masked(given: _Export) -> _Export:
    """Without keys that an older release let through, or that an edit put in. Most exports have none.

    A sound body that changes gets a new hash, and so does a setup that names it.
    """
    renamed: dict[bytes, bytes] = {}

    def relinked(text: bytes) -> bytes:
        return _QUOTED_HASH.sub(lambda found: renamed.get(found[0], found[0]), text) if renamed else text

    sound = {hash: body for hash, body in given.bodies.items() if hash_of(body) == hash}
    damaged = {
        hash: mask_json(body, has_schemas=True) for hash, body in given.bodies.items() if hash not in sound
    }
    masked = {hash: mask_json(body, by_name=False) for hash, body in sound.items()}
    for _ in ("the bodies that setups name", "the setups"):
        current = {hash: relinked(body) for hash, body in masked.items()}
        renamed |= {
            dumps(hash): dumps(hash_of(body)) for hash, body in current.items() if body != sound[hash]
        }
    log = [relinked(mask_json(event, by_name=False)) for event in given.events]
    others = loads(mask_json(dumps(given.others), by_name=False))
    return _Export(given.id, log, damaged | {hash_of(body): body for body in current.values()}, others)


def _is_start_of(given: _Export, stored: list[bytes]) -> bool:
    """The stored conversation may have gone on since the export was made."""
    known = [dumps(loads(dumps(_as_json(event)))) for event in stored[: len(given.events)]]
    return known == given.events and given.bodies.items() <= rows.held_bodies(given.id).items()


def _store(batch: Batch, given: _Export, packed: dict[str, bytes]) -> None:
    writes.insert_events(batch, given.id, given.events)
    for hash, body in given.bodies.items():
        key, is_sound = bytes.fromhex(hash), hash_of(body) == hash
        batch.insert(Holding, conversation=given.id, hash=key, data=None if is_sound else packed[hash])
        if is_sound:
            batch.insert(Body, hash=key, data=packed[hash])
    now = time.time()
    batch.insert(Import, conversation=given.id, at=now, data=dumps(given.others))
    writes.index(batch, given.id, now)


def _read(data: bytes) -> _Export:
    if len(data) > MAX_IMPORT_BYTES:
        raise ImportRefused(f"An import may be at most {MAX_IMPORT_BYTES // 2**20} MB.", 413)
    try:
        document = loads(data)
    except ValueError:
        raise ImportRefused("This is not valid JSON. Was the file cut short?") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise ImportRefused('This is not a Warlock export: it must be an object with "format": 1.')
    if (version := document.pop("format")) != FORMAT:
        raise ImportRefused(f"This export has format {version}, and this Warlock reads format {FORMAT}.")
    log, bodies = _events(document.pop("events", None)), _bodies(document.pop("bodies", {}))
    id = document.pop("id", None) or hash_of(b"".join(log))[:16]
    if not (isinstance(id, str) and _ID.fullmatch(id)) or id == "import":
        raise ImportRefused('"id" must be 1 to 64 letters, digits, hyphens or underscores.')
    return _Export(id, log, bodies, document)


def _events(given: Any) -> list[bytes]:
    if not isinstance(given, list) or not 0 < len(given) <= MAX_ENTRIES:
        raise ImportRefused(f'"events" must be a list of 1 to {MAX_ENTRIES:,} events.')
    for number, event in enumerate(given, 1):
        if not (isinstance(event, dict) and isinstance(event.get("kind"), str)):
            raise ImportRefused(f'Event {number} must be an object with a "kind".')
    return [dumps(event) for event in given]


def _bodies(given: Any) -> dict[str, bytes]:
    fits = isinstance(given, dict) and len(given) <= MAX_ENTRIES
    if not (fits and all(_HASH.fullmatch(hash) and isinstance(body, str) for hash, body in given.items())):
        raise ImportRefused(f'"bodies" must map up to {MAX_ENTRIES:,} hashes of 32 hex digits to texts.')
    return {hash: body.encode() for hash, body in given.items()}
