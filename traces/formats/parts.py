"""Building the parts and messages that every format has."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from traces.formats.neutral import Message, Part
from traces.formats.values import Object, as_text, as_word, shown

_ROLES = {"developer": "system", "model": "assistant", "function": "tool"}
_PROSE = ("text", "thinking", "refusal")
_RESULTS = ("tool_result", "approval_response")
HIDDEN_THINKING = "redacted_thinking"


def prose(text: Any, kind: str = "text") -> list[Part]:
    """One part, or none for an empty text: SDKs resend those as `""`, as `null` or not at all."""
    return [Part(kind, text)] if text and type(text) is str else []


def other(block: Any, kind: Any = None) -> Part:
    """A block that has no neutral form, kept whole."""
    return Part(as_word(kind) or "unknown", shown(block))


def call(kind: str, call_id: Any, name: Any, arguments: Any, origin: str | None = None) -> Part:
    return Part(kind, id=as_word(call_id), name=as_word(name), arguments=shown(arguments), origin=origin)


def result(
    kind: str, call_id: Any, content: list[Part], *, name: Any = None, failed: Any = False, origin: Any = None
) -> list[Part]:
    """A tool's result as one part that holds all its words, followed by the files that came with it."""
    files = [part for part in content if part.data or part.url]
    text = "\n".join(part.text for part in content if not (part.data or part.url))
    head = Part(kind, text, as_word(call_id), as_word(name), origin=origin, is_error=bool(failed))
    for file in files:
        file.id = head.id
    return [head, *files]


def media(
    kind: str | None = None, *, data: Any = None, url: Any = None, media_type: Any = None, name: Any = None
) -> Part:
    """A file. Either field may hold a `data:` URL; without a kind, the media type decides."""
    data, url, media_type = as_word(data), as_word(url), as_word(media_type)
    address = data or url or ""
    if address.startswith("data:"):
        header, _, payload = address.partition(",")
        if header.endswith(";base64"):
            data, url, media_type = payload, None, header[5:].partition(";")[0] or media_type
    family = (media_type or "").partition("/")[0]
    kind = kind or (family if family in ("image", "audio") else "document")
    return Part(kind, name=as_word(name), media_type=media_type, data=data, url=url)


def with_context(file: Part, context: Any) -> Part:
    """A document, with the note on it that the model is shown too."""
    if as_word(context):
        file.text = f"{context}\n\n{file.text}" if file.text else context
    return file


def mark_hosted(found: list[Part]) -> list[Part]:
    """A result in an answer is the provider's, and so is its call, though it may look like a client's."""
    if answered := {part.id for part in found if part.kind == "tool_result" and part.id}:
        for part in found:
            if part.kind in ("tool_call", "tool_result") and part.id in answered:
                part.kind, part.origin = part.kind.replace("tool", "hosted"), part.origin or "provider"
    return found


def mcp_origin(server: Any) -> str:
    return f"mcp:{server}" if as_word(server) else "provider"


def joined(parts: Iterable[Part]) -> list[Part]:
    """Neighbouring pieces of prose as one part, so an answer reads the same streamed, whole and resent."""
    whole: list[Part] = []
    for kind, group in groupby(parts, lambda part: part.kind):
        if kind in _PROSE:
            whole.append(Part(kind, "".join([part.text for part in group])))
        else:
            whole.extend(group)
    return whole


def message(wire_role: Any, parts: list[Part], cache_marker: bool = False) -> Message:
    role = as_text(wire_role).lower() or "user"
    role = _ROLES.get(role, role)
    if role == "assistant":
        return Message(role, joined(parts), cache_marker)
    if role == "user":
        kinds = {part.kind for part in parts}
        if "text" not in kinds and not kinds.isdisjoint(_RESULTS):
            role = "tool"
    return Message(role, parts, cache_marker)


def bare_message(value: Any) -> Message:
    """An input that is only a text, or token ids."""
    return Message("user", prose(shown(value)))


def system(parts: list[Part], cache_marker: bool = False) -> list[Message]:
    """Instructions sent outside the history, if there are any."""
    return [Message("system", parts, cache_marker)] if parts else []


def has_cache_marker(*blocks: Object) -> bool:
    return any(block.get("cache_control") or block.get("prompt_cache_breakpoint") for block in blocks)
