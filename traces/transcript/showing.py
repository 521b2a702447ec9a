"""Messages and answers as JSON. A file's bytes never appear: its `ref` fetches them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from traces.formats.neutral import Answer, Message, Part

Json = dict[str, Any]

_SPOKEN = ("text", "tool_result")
_REASONS = {
    "Finished its answer.": "stop end_turn completed eos finish complete",
    "Stopped at a stop sequence.": "stop_sequence",
    "Stopped to call tools.": "tool_calls tool_use function_call requires_action",
    "Cut off by the limit on output tokens.": "length max_tokens max_output_tokens",
    "Cut off: the context window was full.": "model_context_window_exceeded model_length",
    "Stopped by the provider's content filter.": "content_filter content_filtered safety guardrail_intervened "
    "prohibited_content blocklist spii image_safety",
    "Stopped for reciting protected text.": "recitation",
    "The model refused.": "refusal",
    "Paused, to go on in the next call.": "pause_turn",
    "The model wrote a tool call that could not be read.": "malformed_function_call malformed_tool_use",
    "Still running in the background.": "queued in_progress",
}
_IN_WORDS = {reason: words for words, reasons in _REASONS.items() for reason in reasons.split()}
_UNFINISHED = {
    "completed": "Finished.",
    "cancelled": "Cancelled before the answer ended.",
    "failed": "The call failed.",
    "incomplete": "The answer broke off before its end.",
}


def compact(**members: Any) -> Json:
    """The members that have something to say: not None, and not False."""
    return {name: value for name, value in members.items() if value is not None and value is not False}


def show_message(message: Message | None, ref: str, limit: int | None = None) -> Json:
    """`ref` is the call's id and the body's hash. Texts longer than `limit` are cut, and say so."""
    if message is None:
        return {"role": "unknown", "text": "", "verified": False, "parts": []}
    return {
        "role": message.role,
        **_text([part.text for part in message.parts if part.kind in _SPOKEN], limit, _joint(message)),
        "verified": True,
        "parts": show_parts(message.parts, ref, limit),
        **compact(cacheMarker=message.cache_marker),
    }


def as_message(answer: Answer | None) -> Message | None:
    return Message("assistant", answer.parts) if answer else None


def _joint(message: Message) -> str:
    return "\n" if any(part.kind == "tool_result" for part in message.parts) else ""


def show_parts(parts: Sequence[Part], ref: str, limit: int | None) -> list[Json]:
    return [show_part(part, f"{ref}/{index}", limit) for index, part in enumerate(parts)]


def show_part(part: Part, ref: str, limit: int | None) -> Json:
    shown: Json = msgspec.to_builtins(part)
    if data := shown.pop("data", None):
        shown |= {"size": len(data.rstrip("=")) * 3 // 4, "ref": ref}
    for name in ("text", "arguments", "url"):
        if limit is not None and len(value := shown.get(name, "")) > limit:
            shown |= {name: value[:limit], "cutFrom": len(value), "ref": ref}
    return shown


def _text(pieces: list[str], limit: int | None, joint: str = "") -> Json:
    text = joint.join(pieces)
    return (
        {"text": text}
        if limit is None or len(text) <= limit
        else {"text": text[:limit], "cutFrom": len(text)}
    )


def show_answer(answer: Answer | None, status: str, ref: str, limit: int | None = None) -> Json:
    if answer is None:
        return {"text": "", "toolCalls": [], "parts": [], "verified": False}
    shown = _choice(answer.parts, ref, limit)
    # Parts are numbered straight through all the choices.
    others, first = [], len(answer.parts)
    for choice in answer.other_choices:
        others.append(_choice(choice, ref, limit, first))
        first += len(choice)
    return shown | compact(
        verified=True,
        finishReason=answer.finish_reason,
        finish=_finish(answer, status, bool(shown["toolCalls"])),
        truncated=answer.truncated,
        partial=answer.status is None and bool(answer.parts),
        pending=answer.pending,
        otherChoices=others or None,
        serverEdits=answer.server_edits or None,
        cacheMissReason=answer.cache_miss_reason,
        unreadable=answer.unreadable,
    )


def _choice(parts: Sequence[Part], ref: str, limit: int | None, first: int = 0) -> Json:
    shown = [show_part(part, f"{ref}/{index}", limit) for index, part in enumerate(parts, first)]
    calls = [
        {"id": part.get("id"), "name": part.get("name"), "arguments": part.get("arguments", "")}
        for part in shown
        if part["kind"] == "tool_call"
    ]
    words = {
        kind: "".join([part.get("text", "") for part in shown if part["kind"] == kind]) or None
        for kind in ("thinking", "refusal")
    }
    text = _text([part.text for part in parts if part.kind == "text"], limit)
    return text | compact(**words) | {"toolCalls": calls, "parts": shown}


def _finish(answer: Answer, status: str, calls_tools: bool) -> str:
    reason = (answer.finish_reason or "").lower()
    if status == "completed" and calls_tools:
        reason = "tool_calls"
    elif status == "completed" and any(part.kind == "refusal" for part in answer.parts):
        reason = "refusal"
    if status in ("failed", "cancelled") or not reason:
        return _UNFINISHED[status]
    return _IN_WORDS.get(reason, f"Stopped. The provider's reason: {answer.finish_reason}.")


def searchable_text(parts: Sequence[Part]) -> str:
    pieces = (piece for part in parts for piece in (part.text, part.name, part.arguments))
    return "\n".join(filter(None, pieces))
