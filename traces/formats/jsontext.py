"""JSON that nobody vouches for: read generously, written strictly.

What `loads` returns is safe to store, render and walk. Half a surrogate pair or a byte that is not UTF-8
becomes U+FFFD. `NaN`, a number out of range, and whatever is nested past `MAX_DEPTH` become strings that hold
the text as it was sent. The `split_` functions change nothing: their pieces are the original bytes.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Raw

MAX_DEPTH = 128

_decode = msgspec.json.Decoder().decode
_decode_object = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_array = msgspec.json.Decoder(list[Raw]).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_TOKEN = re.compile(_STRING.pattern + rb"|[\[\]{},:]", re.DOTALL)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_LEVELS = bytes(_STEPS[byte] if byte in b"[]{}" else 0 for byte in range(256))
REFUSALS = (ValueError, msgspec.DecodeError, RecursionError)  # all that msgspec raises for a bad text


def loads(data: bytes | Raw) -> Any:
    """Decode one JSON text. Raises `ValueError`, and nothing else, if it isn't one."""
    if len(data) <= 2 * MAX_DEPTH or not _looks_deep(bytes(data)):
        try:
            return _decode(data)
        except REFUSALS:
            pass
    return _mended(_loads_slowly(bytes(data)))


def loads_fragment(data: bytes) -> Any:
    """Like `loads`, but keeps half surrogates: the other half may be in a stream's next event."""
    try:
        return _decode(data)
    except REFUSALS:
        return _loads_slowly(data)


def dumps(value: Any) -> bytes:
    """Encode as compact, strict JSON in valid UTF-8. A float that is not finite becomes `null`."""
    try:
        return _encode(value)
    except (UnicodeEncodeError, RecursionError):
        return _encode(_mended(value))


def whole_characters(text: str) -> str:
    """Join surrogate pairs, and turn each half that is left into U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_object(data: bytes | Raw) -> dict[str, Raw] | None:
    """An object's members, undecoded; None for any other JSON value. Raises `ValueError` like `loads`."""
    try:
        return _decode_object(data)
    except REFUSALS:
        if not isinstance(loads(data), dict):
            return None
    pieces = _pieces(bytes(data))
    return {loads(key): value for key, value in zip(pieces, pieces, strict=True)}


def split_array(data: bytes | Raw) -> list[Raw] | None:
    """An array's entries, undecoded; None for any other JSON value. Raises `ValueError` like `loads`."""
    try:
        return _decode_array(data)
    except REFUSALS:
        return list(_pieces(bytes(data))) if isinstance(loads(data), list) else None


def entry_spans(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each finished entry of the outermost array lies, even if the array itself was cut off."""
    start = 0
    for token, depth in _tokens(data):
        mark = token[0]
        if (depth == 1 and mark in b",:]}") or (depth == 2 and mark in b"]}"):
            end = token.end() if depth == 2 else token.start()
            if data[start:end].strip():
                yield start, end
            start = token.end()
        elif depth == 1 and mark in b"[{":
            start = token.end()


def _pieces(data: bytes) -> Iterator[Raw]:
    return (Raw(data[start:end].strip()) for start, end in entry_spans(data))


def _tokens(data: bytes) -> Iterator[tuple[re.Match[bytes], int]]:
    """Strings and punctuation, each with its depth. Brackets count as inside what they enclose."""
    depth = 0
    for token in _TOKEN.finditer(data):
        first = data[token.start()]
        depth += first in b"[{"
        yield token, depth
        depth -= first in b"]}"


def _looks_deep(data: bytes) -> bool:
    """A quick estimate, which counts the brackets in strings too."""
    if b"[" not in data and data.find(b"{", 1) < 0:  # as in most messages
        return False
    steps = data.translate(_STEPS, _NOT_BRACKETS)
    return len(steps) > MAX_DEPTH and max(accumulate(memoryview(steps).cast("b"))) > MAX_DEPTH


def _loads_slowly(data: bytes) -> Any:
    text = _flattened(data).decode("utf-8-sig", "replace")
    try:
        return json.loads(text, strict=False, parse_constant=str, parse_float=_float, parse_int=_integer)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _flattened(data: bytes) -> bytes:
    """The same text, with each value nested past the limit turned into a string."""
    if not _looks_deep(data):
        return data
    steps = _STRING.sub(lambda text: bytes(len(text[0])), data).translate(_LEVELS)
    is_deep = bytes(map(MAX_DEPTH.__lt__, accumulate(memoryview(steps).cast("b"))))
    kept, position = [], 0
    for run in re.finditer(rb"\x01++\x00?", is_deep):  # from an opening bracket to its closing one
        kept += [
            data[position : run.start()],
            _encode(data[run.start() : run.end()].decode(errors="replace")),
        ]
        position = run.end()
    return b"".join([*kept, data[position:]])


def _float(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text


def _integer(text: str) -> int | str:
    return int(text) if len(text) <= 4000 else text


def _mended(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, msgspec.Struct):
        fields = zip(value.__struct_fields__, msgspec.structs.astuple(value), strict=True)
        return msgspec.structs.replace(value, **{name: _mended(field, depth + 1) for name, field in fields})
    if not isinstance(value, dict | list | tuple):
        return value
    if depth > 2 * MAX_DEPTH:
        return "(nested too deeply)"
    if isinstance(value, dict):
        return {_mended(key): _mended(entry, depth + 1) for key, entry in value.items()}
    return [_mended(entry, depth + 1) for entry in value]
