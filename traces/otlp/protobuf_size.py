"""Counts what a request in protobuf holds before it is parsed: two bytes of it can become 200 of memory."""

from collections import Counter

from traces.otlp.spans import Malformed, TooLarge, check_count

MAX_FIELDS = 2_000_000  # An attribute is four: the pair, its key, its value and that value's text.
MAX_NESTING = 100  # as in protobuf's own parser
SMALL_BYTES = 128 * 1024  # A body of this size is harmless whatever it holds.

# For each message, the numbers of the fields that hold other messages.
_HOLDS: dict[str, dict[int, str]] = {
    "request": {1: "source"},
    "source": {1: "resource", 2: "library"},
    "resource": {1: "pair", 3: "leaf"},
    "library": {1: "scope", 2: "span"},
    "scope": {3: "pair"},
    "span": {9: "pair", 11: "event", 13: "link"},
    "event": {3: "pair"},
    "link": {4: "pair"},
    "pair": {2: "value"},
    "value": {5: "array", 6: "map"},
    "array": {1: "value"},
    "map": {1: "pair"},
    "leaf": {},
}
_COUNTED = frozenset({"source", "library", "span"})
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = (0, 8, 0, 0, 0, 4, 0, 0)  # by wire type


def check_size(body: bytes) -> None:
    """Raises `TooLarge` as soon as a limit is passed, or `Malformed`."""
    if len(body) > SMALL_BYTES:
        try:
            _Count(body).walk("request", 0, len(body), MAX_FIELDS, 0)
        except IndexError:
            raise Malformed("The body is cut off, or is not protobuf.") from None


class _Count:
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._seen: Counter[str] = Counter()

    def walk(self, kind: str, at: int, end: int, allowed: int, depth: int) -> int:
        """Go through one message, and return how many more fields are allowed."""
        if depth > MAX_NESTING:
            raise Malformed("An attribute's value is nested too deeply.")
        body, holds = self._body, _HOLDS[kind]
        while at < end:
            if (allowed := allowed - 1) < 0:
                raise TooLarge(f"A request may hold {MAX_FIELDS:,} protobuf fields. Send smaller batches.")
            tag, at = (byte, at + 1) if (byte := body[at]) < 128 else self._varint(at)
            if (wire_type := tag & 7) not in (_VARINT, _SIZED):
                at += _FIXED_BYTES[wire_type]
                continue
            size, at = (byte, at + 1) if (byte := body[at]) < 128 else self._varint(at)
            if wire_type == _SIZED:
                if (inner := holds.get(tag >> 3)) in _COUNTED:
                    self._seen[inner] += 1
                    check_count(self._seen[inner])
                if inner and size:
                    allowed = self.walk(inner, at, at + size, allowed, depth + 1)
                at += size
        return allowed

    def _varint(self, at: int) -> tuple[int, int]:
        number = 0
        for index in range(10):
            byte = self._body[at + index]
            number |= (byte & 127) << 7 * index
            if byte < 128:
                return number, at + index + 1
        raise IndexError
