"""The content blocks and tool definitions of Anthropic's Messages API."""

from typing import Any

from traces.formats import parts
from traces.formats.neutral import Part, Tool
from traces.formats.values import Object, as_list, as_object, as_text, as_word, objects, shown


def read_content(content: Any) -> list[Part]:
    return [part for block in as_list(content) for part in _block(block)]


def read_unfinished(content: Any) -> list[Part]:
    """The block that an answer stopped in. It comes apart from the content, and under other names."""
    return read_content(
        [
            block
            | {"type": as_text(block.get("type")).removeprefix("incomplete_")}
            | {"id": block.get("tool_use_id"), "input": block.get("partial_json")}
            for block in objects(content)
        ]
    )


def _block(block: Any) -> list[Part]:
    if type(block) is not dict:
        return parts.prose(shown(block))
    kind = as_text(block.get("type"))
    if kind in ("text", "thinking"):
        return parts.prose(block.get(kind), kind)
    if kind == "redacted_thinking":
        return [Part(parts.HIDDEN_THINKING)]
    if kind == "compaction":
        return [Part("compaction", as_text(block.get("content")))]
    if kind in ("image", "document"):
        return [parts.with_context(_file(kind, block), block.get("context"))]
    if kind.endswith("tool_use"):
        return [_call(kind, block)]
    return _result(kind, block) if kind.endswith("tool_result") else [parts.other(block, kind)]


def _call(kind: str, block: Object) -> Part:
    origin = None if kind == "tool_use" else parts.mcp_origin(block.get("server_name"))
    neutral = "hosted_call" if origin else "tool_call"
    return parts.call(neutral, block.get("id"), block.get("name"), block.get("input"), origin)


def _result(kind: str, block: Object) -> list[Part]:
    call_id, content, failed = block.get("tool_use_id"), block.get("content"), block.get("is_error")
    if kind == "tool_result":
        return parts.result("tool_result", call_id, read_content(content), failed=failed)
    found = read_content(content) if kind == "mcp_tool_result" else parts.prose(shown(content))
    failed = failed or as_text(as_object(content).get("type")).endswith("_error")
    return parts.result("hosted_result", call_id, found, failed=failed, origin="provider")


def _file(kind: str, block: Object) -> Part:
    source, title = as_object(block.get("source")), as_word(block.get("title"))
    if source.get("type") in ("text", "content"):
        return Part(kind, shown(source.get("data", source.get("content"))), name=title)
    url = source.get("url") or source.get("file_id")
    return parts.media(
        kind, data=source.get("data"), url=url, media_type=source.get("media_type"), name=title
    )


def read_tools(entry: Any) -> list[Tool]:
    definition = as_object(entry)
    kind, server = as_word(definition.get("type")) or "custom", as_word(definition.get("mcp_server_name"))
    name = as_word(definition.get("name")) or server or kind
    origin = None if kind == "custom" else parts.mcp_origin(server)
    marked = parts.has_cache_marker(definition)
    return [Tool(name, entry, definition.get("input_schema"), origin, kind != "custom", marked)]
