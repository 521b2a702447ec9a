"""Recorded text and messages, readied for a page."""

from collections.abc import Iterator

from devtools.views.links import href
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
    preview = " · ".join(filter(None, map(_preview, spoken)))
    is_plain = all(part["kind"] == "text" and "\n" not in part["body"] for part in parts)
    return message | {
        "id": id,
        "tone": message["role"] if message["role"] in _ROLES else "system",
        "parts": parts,
        "preview": preview[:PREVIEW_CHARACTERS],
        "is_code": all(part["kind"].startswith("tool_") for part in spoken),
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
