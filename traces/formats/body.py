"""A request body, taken apart without decoding its history."""

from typing import Any

from msgspec import Raw

from traces.formats.jsontext import loads, split_array, split_object
from traces.formats.values import Object


class Body:
    """Each `take` removes a field, so that what remains is the call's parameters."""

    def __init__(self, data: bytes | Raw) -> None:
        self._fields = split_object(data) or {}

    def has(self, *names: str) -> bool:
        """Whether any of the fields is there."""
        return not self._fields.keys().isdisjoint(names)

    def take_raw(self, *spellings: str) -> Raw | None:
        for name in spellings:
            raw = self._fields.pop(name, None)
            if raw is not None and _start(raw) != b"null":
                return raw
        return None

    def take(self, *spellings: str) -> Any:
        raw = self.take_raw(*spellings)
        return None if raw is None else loads(raw)

    def take_list(self, *spellings: str) -> list[Raw]:
        """A list's entries, undecoded. A lone value, such as a bare string, is a list of one."""
        raw = self.take_raw(*spellings)
        if raw is None:
            return []
        return (split_array(raw) or []) if _start(raw).startswith(b"[") else [raw]

    def take_texts(self, *spellings: str) -> list[Raw]:
        """Like `take_list`, but a list of token ids is one text."""
        raw = self.take_raw(*spellings)
        if raw is None:
            return []
        start = _start(raw)
        if not start.startswith(b"[") or start[1:].lstrip()[:1].isdigit():
            return [raw]
        return split_array(raw) or []

    def rest(self) -> Object:
        return {name: loads(raw) for name, raw in self._fields.items()}


def _start(raw: Raw) -> bytes:
    return memoryview(raw)[:64].tobytes()
