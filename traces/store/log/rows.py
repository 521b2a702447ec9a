"""Reads the log's rows. Each function raises `StoreUnavailable` if it must."""

import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import zstandard
from xxhash import xxh3_64_intdigest

from traces.store.batch import MAX_PARAMETERS, storable
from traces.store.connection import session
from traces.transcript import events
from traces.transcript.log import Log
from traces.transcript.sent import hash_of


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(body: bytes) -> bytes:
    return _codecs.compress(body)


def unpack(packed: bytes) -> bytes | None:
    try:  # As a stream, so that a damaged header cannot ask for any amount of memory.
        return _codecs.decompressor.decompressobj().decompress(packed)
    except zstandard.ZstdError:
        return None


def link_key(kind: str, name: str) -> int:
    """Small enough for JSON readers that keep numbers as doubles."""
    return xxh3_64_intdigest(f"{kind} {name}".encode(errors="replace")) >> 11


def select(statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
    with session() as connection, connection.cursor() as cursor:
        cursor.execute(statement, [storable(value) if type(value) is str else value for value in parameters])
        rows: list[Any] = cursor.fetchall()
        return rows


def event_rows(conversation: str) -> list[bytes]:
    rows = select("SELECT data FROM warlock_event WHERE conversation = %s ORDER BY seq", [conversation])
    return [bytes(data) for (data,) in rows]


def held_bodies(conversation: str, hashes: Iterable[str] | None = None) -> Iterator[tuple[str, bytes]]:
    """Those of a conversation's bodies, or all of them. Unchecked."""
    statement = (
        "SELECT h.hash, COALESCE(h.damaged, b.data) FROM warlock_holding h "
        "LEFT JOIN warlock_body b ON b.hash = h.hash WHERE h.conversation = %s"
    )
    if hashes is None:
        rows = select(statement, [conversation])
    else:
        keys, rows = [bytes.fromhex(hash) for hash in hashes], []
        # Without the concatenation, SQLite may read all of the conversation's rows to find a few.
        statement = statement.replace("h.conversation =", "h.conversation || '' =")
        for start in range(0, len(keys), MAX_PARAMETERS):
            part = keys[start : start + MAX_PARAMETERS]
            rows += select(
                f"{statement} AND h.hash IN ({','.join(['%s'] * len(part))})", [conversation, *part]
            )
    return ((key.hex(), body) for key, packed in rows if packed and (body := unpack(packed)) is not None)


def verified_bodies(conversation: str, hashes: Iterable[str]) -> dict[str, bytes]:
    return {hash: body for hash, body in held_bodies(conversation, hashes) if hash_of(body) == hash}


def load(conversation: str) -> Log | None:
    log = [events.decode(data) for data in event_rows(conversation)]
    return Log(conversation, log, functools.partial(verified_bodies, conversation)) if log else None


def conversation_of(call: str) -> str | None:
    """The id of the conversation that holds this call, if it is kept."""
    statement = "SELECT conversation FROM warlock_link WHERE key = %s AND call = %s ORDER BY seq LIMIT 1"
    return next((id for (id,) in select(statement, [link_key("call", call), call])), None)
