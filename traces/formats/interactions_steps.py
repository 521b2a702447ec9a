"""The steps and tools of Gemini's Interactions API."""

from typing import Any

from traces.formats import parts
from traces.formats.neutral import Message, Part, Tool
from traces.formats.values import Object, as_list, as_object, as_text, as_word, shown

_MEDIA = {"image": "image", "audio": "audio", "video": "document", "document": "document"}
_ROLES = {"user_input": "user", "system_input": "system", "function_result": "tool"}
_CONTAINERS = ("user_input", "system_input", "model_output")


def read_message(entry: Any) -> Message:
    """A step, a bare piece of content, or one of the turns that earlier versions of the API took."""
    if type(entry) is not dict:
        return parts.bare_message(entry)
    kind = as_text(entry.get("type"))
    role = entry.get("role") or _ROLES.get(kind) or ("user" if kind in (*_MEDIA, "text") else "assistant")
    return parts.message(role, read_step(entry))


def read_step(step: Object) -> list[Part]:
    if step.get("type") not in _CONTAINERS and "role" not in step:
        return _piece(step)
    changes = [parts.other(step[name], name) for name in ("added_tools", "removed_tools") if step.get(name)]
    return [part for piece in as_list(step.get("content")) for part in _piece(piece)] + changes


def _piece(piece: Any) -> list[Part]:
    kind = as_text(as_object(piece).get("type"))
    if kind == "thought":
        thought = "".join(part.text for part in _content(piece.get("summary")))
        return parts.prose(thought, "thinking") or [Part(parts.HIDDEN_THINKING)]
    if not kind.endswith(("_call", "_result")):
        return _content(piece)
    tool, _, side = kind.rpartition("_")
    origin = None if tool == "function" else parts.mcp_origin(piece.get("server_name"))
    neutral = f"{'hosted' if origin else 'tool'}_{side}"
    name = piece.get("name") or (tool if origin else None)
    if side == "call":
        return [parts.call(neutral, piece.get("id"), name, piece.get("arguments", {}), origin)]
    content, failed = _content(piece.get("result")), piece.get("is_error")
    return parts.result(neutral, piece.get("call_id"), content, name=name, failed=failed, origin=origin)


def _content(content: Any) -> list[Part]:
    found: list[Part] = []
    for block in as_list(content):
        kind = as_text(as_object(block).get("type"))
        if kind in _MEDIA:
            data, url, media_type = block.get("data"), block.get("uri"), block.get("mime_type")
            found.append(parts.media(_MEDIA[kind], data=data, url=url, media_type=media_type))
        else:
            found += parts.prose(block.get("text") if kind == "text" else shown(block))
    return found


def read_tools(entry: Any) -> list[Tool]:
    definition = as_object(entry)
    kind = as_word(definition.get("type")) or "function"
    name = as_word(definition.get("name"))
    origin = None if kind == "function" else parts.mcp_origin(name if kind == "mcp_server" else None)
    return [Tool(name or kind, entry, definition.get("parameters"), origin, kind != "function")]
