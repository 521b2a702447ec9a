"""Content blocks and tool definitions, which Chat Completions and Responses nearly share."""

from typing import Any

from traces.formats import parts
from traces.formats.neutral import Part, Tool
from traces.formats.values import Object, as_list, as_object, as_text, as_word, objects

_PROSE_KINDS = {
    "text": "text",
    "input_text": "text",
    "output_text": "text",
    "summary_text": "thinking",
    "reasoning_text": "thinking",
}


def read_content(content: Any) -> list[Part]:
    if type(content) is str:
        return parts.prose(content)
    return [part for block in as_list(content) for part in _block(block)]


def _block(block: Any) -> list[Part]:
    if type(block) is not dict:
        return parts.prose(block) if type(block) is str else [parts.other(block)]
    kind = as_text(block.get("type"))
    if kind in _PROSE_KINDS:
        return parts.prose(block.get("text"), _PROSE_KINDS[kind])
    if kind == "refusal":
        return parts.prose(block.get("refusal"), "refusal")
    if kind in ("thinking", "reasoning"):  # Mistral's and Databricks' hold text blocks
        pieces = as_list(block.get("thinking") or block.get("summary") or block.get("text"))
        thought = "".join(as_text(piece) or as_text(as_object(piece).get("text")) for piece in pieces)
        return parts.prose(thought, "thinking")
    return [_file(kind, block) or parts.other(block, kind)]


def _file(kind: str, block: Object) -> Part | None:
    if kind in ("image_url", "input_image", "computer_screenshot"):
        image = block.get("image_url")
        return parts.media("image", url=as_object(image).get("url") or image or block.get("file_id"))
    if kind == "input_audio":
        audio = as_object(block.get("input_audio"))
        media_type = f"audio/{audio['format']}" if as_word(audio.get("format")) else None
        data, url = (
            audio.get("data") or block.get("input_audio"),
            block.get("audio_url") or block.get("file_id"),
        )
        return parts.media("audio", data=data, url=url, media_type=media_type)
    if kind in ("file", "input_file", "document_url"):
        file = as_object(block.get("file")) or block
        url = file.get("file_id") or file.get("file_url") or file.get("document_url")
        name = file.get("filename") or file.get("document_name")
        return parts.media("document", data=file.get("file_data"), url=url, name=name)
    return None


def read_tools(entry: Any) -> list[Tool]:
    definition = as_object(entry)
    kind = as_word(definition.get("type")) or "function"
    marked = parts.has_cache_marker(definition)
    if kind == "namespace":
        inner = (tool for tool in objects(definition.get("tools")) if tool.get("type") != "namespace")
        return [tool for member in inner for tool in read_tools(member)]
    if kind in ("function", "custom"):
        function = as_object(definition.get(kind)) or definition
        name = as_word(function.get("name")) or kind
        return [Tool(name, entry, function.get("parameters"), cache_marker=marked)]
    server = as_word(definition.get("server_label"))
    return [Tool(server or kind, entry, None, parts.mcp_origin(server), True, marked)]
