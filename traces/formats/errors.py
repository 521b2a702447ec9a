"""Errors, in each provider's shape."""

import html
import re
from http import HTTPStatus
from typing import Any

from traces.formats.jsontext import loads
from traces.formats.neutral import Answer, Error
from traces.formats.values import as_object, as_text, as_word, shown

MAX_MESSAGE_CHARS = 4000
_MAX_PAGE_BYTES = 64_000
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


def read_error(value: Any, fallback_type: str = "error") -> Error:
    """Read an error object, or a body or an event that holds one."""
    outer = as_object(value[0] if type(value) is list and value else value)  # Gemini wraps it in an array
    inner = outer.get("error") or outer or value
    fields = as_object(inner)
    words = (as_word(fields.get(name)) for name in ("type", "__type", "status", "code"))
    kind = next((word for word in words if word and word != "error" and not word.isdigit()), fallback_type)
    said = (holder.get(name) for holder in (fields, outer) for name in ("message", "Message", "detail"))
    message = shown(next(filter(None, said), inner))
    # OpenRouter's own message is only "Provider returned error".
    if upstream := as_text(as_object(fields.get("metadata")).get("raw")):
        message = f"{message}: {upstream}"
    return Error(kind[:200], _capped(message))


def read_http_error(http_status: int, body: bytes) -> Answer:
    kind = f"HTTP {http_status}"
    try:
        error = read_error(loads(body.strip().removeprefix(b"data:")), kind)
    except ValueError:
        error = Error(kind, _capped(_page_text(body)))
    error.message = error.message or _phrase(http_status)
    return Answer("failed", error=error)


def fail(answer: Answer, value: Any) -> None:
    """Mark an answer as ended by an error that came inside a successful response."""
    if type(value) is not dict or any(value.values()):  # Some gateways add a blank error to every answer.
        answer.status, answer.error = "failed", read_error(value)


def _page_text(body: bytes) -> str:
    text = body[:_MAX_PAGE_BYTES].decode(errors="replace").strip()
    return " ".join(html.unescape(_MARKUP.sub(" ", text)).split()) if text.startswith("<") else text


def _phrase(http_status: int) -> str:
    try:
        return HTTPStatus(http_status).phrase
    except ValueError:
        return "The provider gave no reason"


def _capped(message: str) -> str:
    return message if len(message) <= MAX_MESSAGE_CHARS else message[:MAX_MESSAGE_CHARS] + "…"
