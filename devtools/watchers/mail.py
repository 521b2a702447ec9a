"""Mail, as it is handed to any backend."""

import functools
from collections import deque
from collections.abc import Iterator
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from devtools.timeline import MAX_ENTRIES, Timeline, active_timeline
from devtools.watchers.hooks import Call, Method, watch_backends
from traces.safety import guarded
from traces.snapshot import clip, describe, snapshot, text_of, translation

MAX_TEXT = 256 * 1024
MAX_LISTED = 100

_COLLECTIONS: tuple[type, ...] = (list, tuple, set, frozenset, deque, type({}.values()))


class _Passing:
    """Stands in for an iterator of messages, which can be read only once: by the backend."""

    def __init__(self, messages: Iterator[Any]) -> None:
        self._messages = messages
        self.copies: list[dict[str, Any] | None] = []

    def __iter__(self) -> "_Passing":
        return self

    def __next__(self) -> Any:
        message = next(self._messages)
        self.copies.append(_copy(message) if len(self.copies) < MAX_ENTRIES else None)
        return message


def _follow_iterators(send: Method) -> Method:
    def follow(given: Any) -> Any:
        is_new = type(given) is not _Passing and issubclass(type(given), Iterator)
        return _Passing(given) if is_new else given

    @functools.wraps(send)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if active_timeline():
            args, kwargs = tuple(map(follow, args)), {name: follow(given) for name, given in kwargs.items()}
        return send(self, *args, **kwargs)

    return wrapper


def _note(timeline: Timeline, call: Call) -> None:
    given: Any = next(iter((*call.args, *call.kwargs.values())), ())  # Backends differ in its name.
    has_passed = type(given) is _Passing
    messages = given.copies if has_passed else given if issubclass(type(given), _COLLECTIONS) else ()
    for message in messages:
        if timeline.admits("mails") and (mail := message if has_passed else _copy(message)):
            size = len(mail["text"] or "") + len(mail["html"] or "")
            mail |= _delivery(call, len(messages))
            timeline.add("mails", call.started_at, call.seconds / len(messages), mail, size)


@guarded
def _copy(message: Any) -> dict[str, Any] | None:
    if not issubclass(type(message), EmailMessage):
        return None
    versions = {f"text/{message.content_subtype}": message.body}
    versions |= {kind: content for content, kind in getattr(message, "alternatives", ())}
    return {
        "subject": _text(message.subject),
        "from": _text(message.from_email),
        **{name: _addresses(getattr(message, name)) for name in ("to", "cc", "bcc")},
        "replyTo": _addresses(message.reply_to),
        "headers": snapshot(message.extra_headers, MAX_LISTED),
        "attachments": [_attachment(attachment) for attachment in message.attachments[:MAX_LISTED]],
        "droppedAttachments": max(len(message.attachments) - MAX_LISTED, 0) or None,
        "text": _text(versions.get("text/plain"), MAX_TEXT),
        "html": _text(versions.get("text/html"), MAX_TEXT),
    }


def _delivery(call: Call, count: int) -> dict[str, Any]:
    # A backend says only how many went out, so after a partial success each one's fate is unknown.
    sent = {count: True, 0: False}.get(call.result) if type(call.result) is int else None
    return {
        "backend": f"{type(call.owner).__module__}.{type(call.owner).__name__}",
        "sent": False if call.error and count == 1 else sent,
        "error": call.error and dict(zip(("type", "message"), describe(call.error), strict=True)),
    }


def _text(value: Any, limit: int = 2000) -> str | None:
    if (translated := translation(value)) is not None:
        value = translated
    return clip(str.__str__(value), limit) if issubclass(type(value), str) else text_of(value)


def _addresses(addresses: Any) -> list[str | None]:
    more = len(addresses) - MAX_LISTED
    return [*map(_text, addresses[:MAX_LISTED]), *([f"… {more:,} more"] if more > 0 else [])]


def _attachment(attachment: Any) -> dict[str, Any]:
    if not issubclass(type(attachment), tuple):
        return {"name": attachment.get_filename(), "contentType": attachment.get_content_type()}
    name, content, kind = attachment
    if issubclass(type(content), str):
        content = str.encode(content, errors="replace")
    size = len(content) if issubclass(type(content), bytes) else None
    return {"name": _text(name), "contentType": _text(kind), "size": size}


def attach() -> None:
    watch_backends(BaseEmailBackend, {"send_messages": _note}, around=_follow_iterators)
