"""Reads an export's bytes, or says why they cannot be imported. See docs/export-format.md."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from traces.formats.jsontext import REFUSALS, dumps, loads
from traces.transcript import events
from traces.transcript.chain import Chain
from traces.transcript.redaction import mask_json
from traces.transcript.sent import hash_of

FORMAT = 1
MAX_IMPORT_BYTES = 128 * 1024 * 1024
MAX_ENTRIES = 500_000  # of events, and of bodies
MAX_VALUES = 10_000_000  # Each takes far more memory than its two or three bytes of text.
MAX_UNFOLDED_BYTES = 512 * 1024 * 1024  # A body is stored once, but shown wherever it is named.

_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{32}")
_QUOTED_HASH = re.compile(rb'"[0-9a-f]{32}"')
_VALUE_MARKS = ",[{"
_WRAPPINGS = {b"\x1f\x8b": "compressed", b"PK\x03\x04": "a zip archive", b"--": "a form upload"}


class ImportRefused(Exception):
    """Nothing was changed. The message says why, and `status` is the HTTP status that fits."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Export(NamedTuple):
    id: str
    events: list[bytes]
    bodies: dict[str, bytes]
    others: dict[str, Any]  # members that this release does not know


class _Bodies(msgspec.Struct):
    bodies: dict[events.Hash, str]


def read(data: bytes) -> Export:
    """Raises `ImportRefused`."""
    document = _document(data)
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise ImportRefused('This is not a Warlock export: it must be an object with "format": 1.')
    if (version := document.pop("format")) != FORMAT:
        raise ImportRefused(f"This export has format {version}, and this Warlock reads format {FORMAT}.")
    log, bodies = _events(document.pop("events", None)), _bodies(document.pop("bodies", {}))
    id = document.pop("id", None) or hash_of(b"".join(log))[:16]
    if not (isinstance(id, str) and _ID.fullmatch(id)) or id == "import":
        raise ImportRefused('"id" must be 1 to 64 letters, digits, hyphens or underscores.')
    if any(size > MAX_UNFOLDED_BYTES for size in _unfolded_sizes(log, bodies)):
        raise _too_large(
            f"{MAX_UNFOLDED_BYTES >> 20} MB in its transcript or in a call, with repeats counted"
        )
    return Export(id, log, bodies, document)


def _too_large(limit: str) -> ImportRefused:
    return ImportRefused(f"An import may hold at most {limit}.", 413)


def _document(data: bytes) -> Any:
    if len(data) > MAX_IMPORT_BYTES:
        raise _too_large(f"{MAX_IMPORT_BYTES >> 20} MB")
    for start, wrapping in _WRAPPINGS.items():
        if data.startswith(start):
            raise ImportRefused(f"This is {wrapping}. Give the export's JSON by itself.")
    try:  # Incrementally, so that a file cut short inside a character is known for that.
        data = codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data).encode()
        if _has_too_many_values(data):
            raise _too_large(f"{MAX_VALUES:,} commas and opening brackets outside its bodies")
        return loads(data)
    except UnicodeError:
        raise ImportRefused("This is not UTF-8 or UTF-16 text. Was it saved in another encoding?") from None
    except ValueError:
        raise ImportRefused("This is not valid JSON. Was the file cut short?") from None


def _has_too_many_values(data: bytes) -> bool:
    """Those within a body do not count: it is one text, and whatever was recorded must come back in."""
    count = sum(data.count(mark.encode()) for mark in _VALUE_MARKS)
    if count > MAX_VALUES:
        with suppress(*REFUSALS):
            bodies = msgspec.json.decode(data, type=_Bodies).bodies.values()
            count -= sum(body.count(mark) for body in bodies for mark in _VALUE_MARKS)
    return count > MAX_VALUES


def _events(given: Any) -> list[bytes]:
    if not (isinstance(given, list) and given):
        raise ImportRefused('"events" must be a list of one or more events.')
    if len(given) > MAX_ENTRIES:
        raise _too_large(f"{MAX_ENTRIES:,} events")
    for number, event in enumerate(given, 1):
        if not (isinstance(event, dict) and isinstance(event.get("kind"), str)):
            raise ImportRefused(f'Event {number} must be an object with a "kind".')
    return [dumps(event) for event in given]


def _bodies(given: Any) -> dict[str, bytes]:
    if isinstance(given, dict) and len(given) > MAX_ENTRIES:
        raise _too_large(f"{MAX_ENTRIES:,} bodies")
    if not (
        isinstance(given, dict) and all(_HASH.fullmatch(hash) and type(given[hash]) is str for hash in given)
    ):
        raise ImportRefused('"bodies" must map hashes of 32 hex digits to texts.')
    return {hash: body.encode() for hash, body in given.items()}


def _unfolded_sizes(lines: list[bytes], bodies: dict[str, bytes]) -> Iterator[int]:
    """The bytes that the transcript shows, and for each call no fewer than its messages have."""
    log, sizes = events.decode_lines(b"\n".join(lines)), {hash: len(body) for hash, body in bodies.items()}
    # A result shows one part of its message, and one message may hold very many.
    shown = (event for event in log if not isinstance(event.payload, events.ToolResult))
    yield sum(sizes.get(hash, 0) for event in shown for hash in events.shown_bodies(event.payload))
    requests = {one.call: one for *_, one in reversed(log) if isinstance(one, events.Request)}
    chain, bounds = Chain(requests), dict[str | None, int]()
    for request in reversed(requests.values()):
        own = sum(sizes.get(step, 0) for step in request.messages if isinstance(step, str))
        ranges = sorted(step for step in request.messages if not isinstance(step, str))
        bound = own + (bounds.get(request.base, 0) if ranges else 0)
        if bound > MAX_UNFOLDED_BYTES or any(later[0] < earlier[1] for earlier, later in pairwise(ranges)):
            bound = sum(sizes.get(hash, 0) for hash in chain.hashes(request.call))
        bounds[request.call] = bound
        yield bound


def masked(given: Export) -> Export:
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
    clean = {hash: mask_json(body, by_name=False) for hash, body in sound.items()}
    for _ in ("the bodies that setups name", "the setups"):
        current = {hash: relinked(body) for hash, body in clean.items()}
        renamed |= {
            dumps(hash): dumps(hash_of(body)) for hash, body in current.items() if body != sound[hash]
        }
    log = [relinked(mask_json(event, by_name=False)) for event in given.events]
    others = loads(mask_json(dumps(given.others), by_name=False))
    return Export(given.id, log, damaged | {hash_of(body): body for body in current.values()}, others)
