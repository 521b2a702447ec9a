"""Mail, as it is handed to any backend."""

from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from devtools.timeline import Timeline
from devtools.watchers.hooks import Call, watch_backends
from traces.snapshot import clip, describe, snapshot, text_of, translation

MAX_TEXT = 256 * 1024
MAX_LISTED = 100


def _note(timeline: Timeline, call: Call) -> None:
    given = call.argument(0, "email_messages")
    messages = given if issubclass(type(given), list | tuple) else ()
    for message in messages:
        if issubclass(type(message), EmailMessage) and timeline.admits("mails"):
            mail = _copy(message) | _delivery(call, len(messages))
            size = len(mail["text"] or "") + len(mail["html"] or "")
            timeline.add("mails", call.started_at, call.seconds / len(messages), mail, size)


def _copy(message: Any) -> dict[str, Any]:
    versions = {f"text/{message.content_subtype}": message.body}
    versions |= {kind: content for content, kind in getattr(message, "alternatives", ())}
    return {
        "subject": _text(message.subject),
        "from": _text(message.from_email),
        **{name: _addresses(getattr(message, name)) for name in ("to", "cc", "bcc")},
        "replyTo": _addresses(message.reply_to),
        "headers": snapshot(message.extra_headers, MAX_LISTED),
        "attachments": [_attachment(attachment) for attachment in message.attachments[:MAX_LISTED]],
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
    watch_backends(BaseEmailBackend, {"send_messages": _note})
