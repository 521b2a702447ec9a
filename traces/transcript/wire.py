"""Takes a request body apart into pieces that repeat from call to call, and puts it together again."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Raw

from traces.formats.jsontext import dumps, split_object

Path = tuple[str, ...]
# What a field held, if not a body of its own: the message list, or its only message without a list.
History = Literal["messages", "message"]

_NULL = Raw(b"null")
_SPACE = b" \t\r\n"


class Pieces(NamedTuple):
    envelope: bytes  # the body, with `null` in each field that was taken out
    fields: list[tuple[Path, bytes | History]]


def take_apart(body: bytes, paths: Sequence[Path], messages: Sequence[Raw]) -> Pieces:
    try:
        members = split_object(body)
    except ValueError:
        members = None
    if not members:
        return Pieces(body, [])
    fields: list[tuple[Path, bytes | History]] = []
    for path in paths:
        if path[0] in members and (raw := _swap(members, path, _NULL)) is not None:
            history = _as_history(raw, messages)
            messages = () if history else messages
            fields.append((path, history or bytes(raw)))
    return Pieces(dumps(members), fields)


def put_together(envelope: bytes, fields: Sequence[tuple[Path, bytes]]) -> bytes:
    """Raises `ValueError` if the pieces do not fit."""
    if not fields:
        return envelope
    members = split_object(envelope) or {}
    for path, raw in fields:
        if not 0 < len(path) < 8 or _swap(members, path, Raw(raw)) is None:
            raise ValueError("a field is missing")
    return dumps(members)


def as_list(entries: Sequence[bytes | Raw]) -> bytes:
    return b"[%b]" % b",".join(entries)


def _swap(members: dict[str, Raw], path: Path, new: Raw) -> Raw | None:
    """Put a value in place of the one at that path, and return the old one, if there is one."""
    name, old = path[0], members.get(path[0])
    if old is None or len(path) == 1:
        members.update({} if old is None else {name: new})
        return old
    inner = split_object(old) or {}
    if (old := _swap(inner, path[1:], new)) is not None:
        members[name] = Raw(dumps(inner))
    return old


def _as_history(raw: Raw, messages: Sequence[Raw]) -> History | None:
    if not messages:
        return None
    if len(messages) == 1 and raw == messages[0]:
        return "message"
    view, first, last = memoryview(raw), bytes(messages[0]), bytes(messages[-1])
    start, end = view[: len(first) + 200].tobytes(), view[-len(last) - 200 : -1].tobytes()
    fits = (
        start[:1] == b"[" and start[1:].lstrip(_SPACE).startswith(first) and end.rstrip(_SPACE).endswith(last)
    )
    return "messages" if fits else None
