"""Recorded text and messages, readied for a page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse

from devtools.views.links import href
from devtools.views.responses import render
from devtools.views.transcripts_api import SHOWN_TYPES
from traces.transcript.showing import Json

# A longer message is cut, and the rest is loaded on demand.
MAX_TEXT_CHARACTERS = 4000
PREVIEW_CHARACTERS = 240
ONE_LINE_CHARACTERS = 90
BLOCK_CHARACTERS = 10_000

_ROLES = ("system", "user", "assistant", "tool")
_PART_LABELS = {
    "text": "",
    "tool_call": "Tool call",
    "tool_result": "Result",
    "hosted_call": "Tool run by the provider",
    "hosted_result": "Result from the provider",
    "approval_request": "Asks for approval",
    "approval_response": "Approval",
    "redacted_thinking": "Thinking, withheld by the provider",
    "compaction": "Compaction summary",
}
_MARKED = ("thinking", "refusal", "image", "document", "audio")
_IN_PROSE = ("text", "thinking", "refusal", "compaction")
# A browser drops these, or lets them reorder the text around them.
_INVISIBLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")
_CONTROL_PICTURES = 0x2400


def render_legibly(
    request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200
) -> HttpResponse:
    """A page on which every control character, in whatever field, is a visible symbol."""
    response = render(request, template, context, status=status)
    response.content = _INVISIBLE.sub(_symbol, response.content.decode())
    return response


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < ord(" ") else f"⟨U+{code:04X}⟩"


def blocks(text: str) -> Iterator[str]:
    """A long text in pieces that end with a line where they can. A browser lays out only those in view."""
    start = 0
    while start < len(text):
        stop = start + BLOCK_CHARACTERS
        if stop < len(text):
            stop = text.rfind("\n", start, stop) + 1 or stop
        yield text[start:stop]
        start = stop


def message_row(message: Json, id: str, *, is_open: bool = False) -> Json:
    """A message as one line, and the parts that it opens to."""
    parts = [part_view(part) for part in message["parts"]]
    # An answer's line is its words, even when thinking came first.
    spoken = [part for part in parts if part["kind"] != "thinking"] or parts
    preview = " ".join(filter(None, map(_preview, spoken)))
    is_plain = all(part["kind"] == "text" and "\n" not in part["body"] for part in parts)
    return message | {
        "id": id,
        "tone": message["role"] if message["role"] in _ROLES else "system",
        "parts": parts,
        "preview": preview[:PREVIEW_CHARACTERS],
        "marks": dict.fromkeys(part["kind"] for part in parts if part["kind"] in _MARKED),
        "folds": len(parts) > 1 or not is_plain or len(preview) > ONE_LINE_CHARACTERS,
        "open": is_open,
    }


def _preview(part: Json) -> str:
    body: str = part["body"][:PREVIEW_CHARACTERS]
    if "arguments" in part:
        return f"{part.get('name', '')} {body}"
    return body or part.get("name") or ""


def part_view(part: Json) -> Json:
    kind = part["kind"]
    view = part | {
        "label": _PART_LABELS.get(kind, kind.replace("_", " ").capitalize()),
        "body": part.get("arguments") or part.get("text", ""),
        "is_prose": kind in _IN_PROSE,
    }
    if "size" in part:
        media_type = part.get("mediaType", "").lower()
        is_safe = media_type in SHOWN_TYPES or not media_type
        view |= {
            "file_url": href("api/parts", *part["ref"].rsplit("/", 2)),
            "shown_as": kind if is_safe else "",
        }
    elif "cutFrom" in part:
        view["whole_url"] = href("traces/-/text", ref=part["ref"])
    return view
