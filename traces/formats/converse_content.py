"""The content blocks and tool definitions of Bedrock's Converse API."""

from typing import Any

from traces.formats import parts
from traces.formats.neutral import Message, Part, Tool
from traces.formats.values import Object, as_list, as_object, as_word, objects, shown

_MEDIA = {"image": "image", "audio": "audio", "video": "document", "document": "document"}


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    content = entry.get("content")
    marked = any("cachePoint" in block for block in objects(content))
    return parts.message(entry.get("role"), read_content(content), marked)


def read_content(content: Any) -> list[Part]:
    """Each block is an object with one member, which is named for the block's kind."""
    found: list[Part] = []
    for block in as_list(content):
        for kind, value in block.items() if type(block) is dict else [("text", block)]:
            found += _block(kind, value)
    return found


def _block(kind: str, value: Any) -> list[Part]:
    fields = as_object(value)
    if kind in ("text", "json"):
        return parts.prose(shown(value))
    if kind == "reasoningContent":
        thought = as_object(fields.get("reasoningText")).get("text")
        return (
            [Part(parts.HIDDEN_THINKING)] if "redactedContent" in fields else parts.prose(thought, "thinking")
        )
    if kind == "citationsContent":
        return [part for piece in objects(fields.get("content")) for part in parts.prose(piece.get("text"))]
    if kind == "guardContent" and "text" in fields:
        return parts.prose(as_object(fields["text"]).get("text"))
    if kind in ("toolUse", "toolResult"):
        return _tool_block(kind, fields)
    if kind in _MEDIA:
        return [_file(kind, fields)]
    return [] if kind == "cachePoint" else [parts.other(value, kind)]


def _tool_block(kind: str, fields: Object) -> list[Part]:
    hosted = fields.get("type") not in (None, "tool_use", "tool_result")
    side, origin, call_id = (
        ("hosted" if hosted else "tool"),
        "provider" if hosted else None,
        fields.get("toolUseId"),
    )
    if kind == "toolUse":
        return [parts.call(f"{side}_call", call_id, fields.get("name"), fields.get("input", {}), origin)]
    content, failed = read_content(fields.get("content")), fields.get("status") == "error"
    return parts.result(f"{side}_result", call_id, content, failed=failed, origin=origin)


def _file(kind: str, fields: Object) -> Part:
    source, extension = as_object(fields.get("source")), as_word(fields.get("format"))
    if kind == "document":
        media_type = {"pdf": "application/pdf", "txt": "text/plain"}.get(extension or "")
    else:
        media_type = extension and f"{kind}/{extension}"
    url = as_object(source.get("s3Location")).get("uri")
    part = parts.media(
        _MEDIA[kind], data=source.get("bytes"), url=url, media_type=media_type, name=fields.get("name")
    )
    part.text = shown(source.get("text", source.get("content")))
    return parts.with_context(part, fields.get("context"))


def read_tools(entry: Any) -> list[Tool]:
    """A `cachePoint` is an entry of its own in the list of tools, and gives none."""
    definition = as_object(entry)
    if "toolSpec" in definition:
        spec = as_object(definition["toolSpec"])
        return [
            Tool(as_word(spec.get("name")) or "tool", entry, as_object(spec.get("inputSchema")).get("json"))
        ]
    names = [
        as_word(as_object(value).get("name")) or kind
        for kind, value in definition.items()
        if kind != "cachePoint"
    ]
    return [Tool(name, entry, None, "provider", True) for name in names]
