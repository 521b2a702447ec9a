"""Reads the log's rows. Each function raises `StoreUnavailable` if it must."""

import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import zstandard
from xxhash import xxh3_64_intdigest

from traces.formats.jsontext import REFUSALS
from traces.store.batch import MAX_PARAMETERS, storable_values
from traces.store.connection import session
from traces.transcript import events
from traces.transcript.log import Log
from traces.transcript.sent import hash_of

ALL = 2**62
HASH_BYTES = 16


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(body: bytes) -> bytes:
    return _codecs.compress(body)


def pack_against(body: bytes, original: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=3, dict_data=_dictionary(original)).compress(body)


def _dictionary(original: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(original, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def unpack(packed: bytes, original: bytes | None = None) -> bytes | None:
    codec = zstandard.ZstdDecompressor(_dictionary(original)) if original else _codecs.decompressor
    try:  # As a stream, so that a damaged header cannot ask for any amount of memory.
        return codec.decompressobj().decompress(packed)
    except zstandard.ZstdError:
        return None


def link_key(kind: str, name: str) -> int:
    """Small enough for JSON readers that keep numbers as doubles."""
    return xxh3_64_intdigest(f"{kind} {name}".encode(errors="replace")) >> 11


def select(statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
    with session() as connection, connection.cursor() as cursor:
        cursor.execute(statement, storable_values(parameters))
        rows: list[Any] = cursor.fetchall()
        return rows


def event_lines(packed: bytes) -> bytes:
    return unpack(packed) or b"These events are damaged on disk."


def stored_events(conversation: str, newest: int = ALL) -> bytes:
    """One event a line, from the `newest` rows."""
    statement = "SELECT data FROM warlock_events WHERE conversation = %s ORDER BY seq DESC LIMIT %s"
    return b"\n".join([event_lines(data) for (data,) in reversed(select(statement, [conversation, newest]))])


def held_bodies(conversation: str, hashes: Iterable[str] | None = None) -> dict[str, bytes]:
    """Those of a conversation's bodies, or all of them. Unchecked."""
    keys = None if hashes is None else {bytes.fromhex(hash) for hash in hashes}
    held = list(_held(conversation, keys))
    needed = {original for *_, original in held if original}
    originals = {key: unpack(packed) for key, packed, _ in _held(conversation, needed) if packed}
    found = {
        key: body
        for key, packed, original in held
        if packed and (body := unpack(packed, originals.get(original or b""))) is not None
    }
    if keys is None or len(found) < len(keys):
        found |= _bundled(conversation, None if keys is None else keys - found.keys())
    return {key.hex(): body for key, body in found.items()}


def wanted_hashes(count: int) -> str:
    """That many parameters as `wanted.column1`, to join with a conversation's holdings.

    With IN, SQLite reads all of the conversation's rows, or all that hold a body which many share.
    """
    return f"(VALUES {','.join(['(%s)'] * count)}) wanted"


def _held(conversation: str, keys: set[bytes] | None) -> Iterator[tuple[bytes, bytes | None, bytes | None]]:
    columns = "SELECT h.hash, COALESCE(h.data, b.data), h.original"
    source = "warlock_holding h LEFT JOIN warlock_body b ON b.hash = h.hash WHERE h.conversation = %s"
    if keys is None:
        yield from select(f"{columns} FROM {source}", [conversation])
    wanted = list(keys or ())
    for start in range(0, len(wanted), MAX_PARAMETERS):
        part = wanted[start : start + MAX_PARAMETERS]
        statement = (
            f"{columns} FROM {wanted_hashes(len(part))} CROSS JOIN {source} AND h.hash = wanted.column1"
        )
        yield from select(statement, [*part, conversation])


def _bundled(conversation: str, keys: set[bytes] | None) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for seq, hashes in select(
        "SELECT seq, hashes FROM warlock_bundle WHERE conversation = %s", [conversation]
    ):
        listed = [bytes(hashes[start : start + HASH_BYTES]) for start in range(0, len(hashes), HASH_BYTES)]
        if keys is None or not keys.isdisjoint(listed):
            for (data,) in select("SELECT data FROM warlock_bundle WHERE seq = %s", [seq]):
                with suppress(*REFUSALS):
                    pairs = zip(
                        listed, msgspec.msgpack.decode(unpack(data) or b"", type=list[bytes]), strict=True
                    )
                    found |= {key: body for key, body in pairs if keys is None or key in keys}
    return found


def verified_bodies(conversation: str, hashes: Iterable[str]) -> dict[str, bytes]:
    return {hash: body for hash, body in held_bodies(conversation, hashes).items() if hash_of(body) == hash}


def load(conversation: str, newest: int = ALL) -> Log | None:
    log = events.decode_lines(stored_events(conversation, newest))
    return Log(conversation, log, functools.partial(verified_bodies, conversation)) if log else None


def conversation_of(call: str) -> str | None:
    """The id of the conversation that holds this call, if it is kept."""
    statement = "SELECT conversation FROM warlock_link WHERE key = %s AND call = %s ORDER BY seq LIMIT 1"
    return next((id for (id,) in select(statement, [link_key("call", call), call])), None)
