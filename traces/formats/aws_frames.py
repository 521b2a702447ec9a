"""Amazon's binary event stream. botocore has a reader, but a host that uses `anthropic[bedrock]` through a
gateway, or the recording proxy, may not have botocore."""

import binascii
import struct
import zlib
from collections.abc import Iterator

from traces.formats.jsontext import dumps, loads
from traces.formats.values import as_object, as_text

_PRELUDE = struct.Struct(">III")  # the frame's length, its headers' length, and a checksum of both
_FIXED_VALUE_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


def starts_with_frame(body: bytes, at: int = 0) -> bool:
    return len(body) - at >= 12 and zlib.crc32(body[at : at + 8]) == _PRELUDE.unpack_from(body, at)[2]


def events(body: bytes) -> Iterator[tuple[bytes, int]]:
    """Each whole frame as JSON, `{event type: payload}`, with where it ends. InvokeModel's are unwrapped."""
    start, known = 0, {}
    while starts_with_frame(body, start):
        length, headers_length, _ = _PRELUDE.unpack_from(body, start)
        payload_start, end = start + 12 + headers_length, start + length
        if end > len(body) or payload_start > end - 4:
            return
        block = body[start + 12 : payload_start]
        if block not in known:
            known[block] = _headers(block)
        yield _event(known[block], body[payload_start : end - 4]), end
        start = end


def _event(headers: dict[str, str], payload: bytes) -> bytes:
    if failure := headers.get(":exception-type") or headers.get(":error-code"):
        message = headers.get(":error-message") or _member(payload, "message") or _member(payload, "Message")
        return dumps({"type": "error", "error": {"type": failure, "message": message}})
    kind = headers.get(":event-type", "")
    if kind != "chunk":
        return b"{%b:%b}" % (dumps(kind), payload or b"{}")
    try:
        return binascii.a2b_base64(_member(payload, "bytes"))
    except ValueError:
        return b""


def _member(payload: bytes, name: str) -> str:
    try:
        return as_text(as_object(loads(payload)).get(name))
    except ValueError:
        return ""


def _headers(block: bytes) -> dict[str, str]:
    headers, at = {}, 0
    while at < len(block) and (type_at := at + 1 + block[at]) < len(block):
        name, start = block[at + 1 : type_at], type_at + 1
        size = _FIXED_VALUE_SIZES.get(block[type_at])
        if size is None:
            size, start = int.from_bytes(block[start : start + 2]), start + 2
        at = start + size
        headers[name.decode(errors="replace")] = block[start:at].decode(errors="replace")
    return headers
