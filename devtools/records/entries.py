"""Timeline entries as JSON, other than queries."""

import functools
import linecache
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from devtools.copies.exceptions import Raised
from devtools.copies.logs import MAX_MESSAGE
from devtools.copies.origin import NOWHERE, Origin
from devtools.records.secrets import Secrets
from devtools.timeline import MAX_ENTRIES, Entry, Timeline, is_settled
from traces.callsite import is_app_file
from traces.capture.exchange import Exchange
from traces.masking import MASK, mask_text, mask_value
from traces.snapshot import clip
from traces.times import elapsed_ms, iso

Json = dict[str, Any]

CONTEXT_LINES = 3
MAX_SOURCE_LINE = 300
_SESSION_KEY = re.compile(r"^(django\.contrib\.sessions\.cache(?:d_db)?).+")
# A token of Django's `PasswordResetTokenGenerator`, and a value of its `TimestampSigner`.
_LINK_TOKEN = re.compile(r"\b[\da-z]{6}-[\da-f]{32}\b|(?::|%3A)[\dA-Za-z]{6}(?::|%3A)([\w-]{43})(?![\w-])")


def known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@functools.lru_cache(maxsize=4096)
def place(origin: Origin) -> Json:
    """Shared between callers, so never change it."""
    file, line, function, template, template_line = origin
    return known(
        {"callSite": file and f"{file}:{line}", "function": function}
        | {"template": template and f"{template}:{template_line}"}
    )


def common(entry: Entry, started_at: float) -> Json:
    """What the entries of every panel have."""
    fields = {
        "offset": int((entry.started_at - started_at) * 1e6) / 1000,
        "duration": int(entry.seconds * 1e6) / 1000,
        **place(entry.origin),
    }
    if span := entry.span:
        names = {"name": mask_text(span.name), "type": span.type}
        fields["span"] = {"spanId": span.span_id, "traceId": span.trace_id, **names}
    return fields


def error_json(error: tuple[str, str] | None, secrets: Secrets) -> Json | None:
    return error and {"type": error[0], "message": secrets.message(error[1])}


def exception_json(raised: Raised, secrets: Secrets) -> Json:
    return known(
        {
            "relation": raised.relation,
            "type": raised.type,
            "message": secrets.message(raised.message),
            "frames": [_frame(*frame, secrets) for frame in raised.frames],
            "droppedFrames": raised.frame_count - len(raised.frames) or None,
            "related": [exception_json(other, secrets) for other in raised.related] or None,
            "moreRelated": raised.has_more_related or None,
        }
    )


def _frame(file: str, line: int | None, function: str, secrets: Secrets) -> Json:
    frame: Json = {"file": file, "line": line or 0, "function": function, "app": is_app_file(file)}
    if line and 0 < line <= len(lines := linecache.getlines(file)):
        reach = CONTEXT_LINES if frame["app"] else 0
        first = max(line - reach, 1)
        shown = [
            clip(secrets.message(text.rstrip()), MAX_SOURCE_LINE) for text in lines[first - 1 : line + reach]
        ]
        frame["code"] = shown[line - first].strip()
        if reach:
            frame["source"] = {"firstLine": first, "lines": shown}
    return frame


def log_json(entry: Entry, secrets: Secrets) -> Json:
    line = entry.data
    mask_value([line.named, line.extra], secrets.learn)  # The message may repeat these, without their names.
    return known(
        {
            "startedAt": iso(entry.started_at),
            "level": line.level_name,
            "levelNumber": line.level,
            "logger": line.logger,
            "message": secrets.message(_formatted(line.message, line.arguments)),
            "extra": line.extra and secrets.value(line.extra),
            "exception": line.exception and exception_json(line.exception, secrets),
        }
    )


def _formatted(message: str, arguments: Any) -> str:
    if not arguments:
        return message
    with suppress(TypeError, ValueError, KeyError, OverflowError):
        return clip(message % arguments, MAX_MESSAGE)
    with suppress(ValueError):  # An object's stand-in does not fit `%d`.
        return clip(f"{message} {arguments}", MAX_MESSAGE)
    return message


def cache_json(entry: Entry, secrets: Secrets) -> Json:
    name, key, hit, backend, error = entry.data
    return known(
        {
            "operation": name,
            "key": key and secrets.message(_SESSION_KEY.sub(rf"\1{MASK}", key)),
            "result": None if hit is None else "hit" if hit else "miss",
            "backend": backend,
            "error": error and {"type": error},
        }
    )


def mail_json(entry: Entry, secrets: Secrets) -> Json:
    mail: Json = known(entry.data) | {"attachments": [*map(known, entry.data["attachments"])]}
    for name in ("text", "html"):
        secrets.learn([token[1] or token[0] for token in _LINK_TOKEN.finditer(mail.get(name, ""))])
    masked: Json = secrets.value(mail)
    masked |= {name: secrets.message(mail[name]) for name in ("subject", "text", "html") if name in mail}
    return masked | {"startedAt": iso(entry.started_at)}


def template_json(entry: Entry, secrets: Secrets) -> Json:
    return known({"name": entry.data[0], "depth": entry.data[1]})


def http_json(entry: Entry, secrets: Secrets) -> Json:
    exchange = entry.data
    return known(
        {
            "method": exchange.method,
            "url": clip(secrets.text(exchange.url)),
            "status": exchange.http_status,
            "contentType": exchange.content_type or None,
            "error": error_json(exchange.error, secrets),
            "pending": exchange.ending is None or None,
        }
    )


def outgoing(timeline: Timeline, entries: list[Entry]) -> tuple[list[Entry], int]:
    """The requests that are not model calls, and how many of those only looked like one.

    Those that are still open, or parked for a retry, are left in `timeline.undecided`.
    """
    lookalikes = list(_lookalikes(timeline))
    exchanges = [*(entry.data for entry in entries), *timeline.maybe_calls]
    timeline.undecided = [exchange for exchange in exchanges if not is_settled(exchange)]
    for entry in (found := [*entries, *lookalikes]):
        exchange: Exchange = entry.data
        entry.seconds = elapsed_ms(entry.started_at, exchange.ended_at or entry.started_at) / 1000
    return found[:MAX_ENTRIES], len(lookalikes)


def _lookalikes(timeline: Timeline) -> Iterator[Entry]:
    for exchange in list(timeline.maybe_calls):
        if is_settled(exchange) and not exchange.is_call:
            where = (*exchange.call_site, None, 0) if exchange.call_site else NOWHERE
            yield Entry(exchange.started_at, 0, exchange, where, exchange.parent)
