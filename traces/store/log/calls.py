"""Reads one call, in the JSON API's shapes. Each function gives None for a call that is not kept."""

import base64
from typing import NamedTuple

from traces.findings.evidence import Found, with_evidence
from traces.store.connection import session
from traces.store.log import rows
from traces.transcript import exposure, tokens
from traces.transcript.log import Log
from traces.transcript.sent import hash_of
from traces.transcript.showing import Json


class File(NamedTuple):
    data: bytes
    media_type: str | None  # as the request or the answer claimed it
    name: str | None = None


def find(span_id: str, near: Log | None = None) -> Found | None:
    """The call and its conversation, which is not read again if it is `near`. A log fetches bodies when asked."""
    if near and span_id in near.calls:
        return near, near.calls[span_id]
    with session():
        id = rows.conversation_of(span_id)
        log = rows.load(id) if id else None
    return (log, log.calls[span_id]) if log and span_id in log.calls else None


def detail(span_id: str) -> Json | None:
    """The exposure and the answer."""
    with session():
        if (found := find(span_id)) is None:
            return None
        shown = exposure.exposure(*found)
        return shown | {"findings": quoted_findings(shown, found), "tokens": tokens.of_call(shown)}


def quoted_findings(shown: Json, found: Found) -> list[Json]:
    """`shown` is the call's exposure or its outline. Needs a session."""
    return with_evidence(shown, found, lambda id: find(id, found[0]))


def request_body(span_id: str) -> bytes | None:
    """Raises `exposure.Damaged` rather than give anything but what was sent."""
    with session():
        found = find(span_id)
        return exposure.request_body(*found) if found else None


def compare(first_id: str, second_id: str) -> list[Json] | None:
    """The changes from one call to another, in any two conversations."""
    with session():
        first = find(first_id)
        second = first and find(second_id, first[0])
        return exposure.compare(first, second) if first and second else None


def part(span_id: str, hash: str, index: int) -> File | None:
    """What a `ref` names: a file's bytes, or the whole of a text that was cut."""
    with session():
        found = find(span_id)
        if found is None or len(hash) != len(hash_of(b"")) or hash.strip("0123456789abcdef"):
            return None
        log, call = found
        if call.answer and call.answer.body == hash:
            answer = log.answer(call.answer)
            parts = (
                [part for choice in (answer.parts, *answer.other_choices) for part in choice]
                if answer
                else []
            )
        else:
            message = log.message(call, hash)
            parts = message.parts if message else []
    if index >= len(parts):
        return None
    wanted = parts[index]
    if wanted.data is None:
        return File((wanted.arguments or wanted.text or wanted.url or "").encode(), "text/plain")
    try:  # Gemini's SDK sends the URL-safe alphabet; this reads both.
        return File(base64.urlsafe_b64decode(wanted.data + "=="), wanted.media_type, wanted.name)
    except ValueError:
        return File(wanted.data.encode(), "text/plain", wanted.name)
