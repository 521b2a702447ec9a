"""Calls that were reported over OpenTelemetry. No such request was sent: its body is put together from a span.

Its messages are as reported: in the GenAI conventions' shape, in Vercel's AI SDK's, or in OpenAI's.
"""

from typing import Any

from traces.formats import openai_content, parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.jsontext import loads
from traces.formats.neutral import Answer, Message, Part, Prompt, Tool
from traces.formats.values import Object, as_list, as_object, as_text, as_word, objects, shown

_CALLS = {
    "tool_call": "tool_call",
    "tool-call": "tool_call",
    "tool_use": "tool_call",
    "server_tool_call": "hosted_call",
}
_RESULTS = {
    "tool_call_response": "tool_result",
    "tool-result": "tool_result",
    "tool_result": "tool_result",
    "server_tool_call_response": "hosted_result",
}
_PROSE = {"text": "text", "reasoning": "thinking", "thinking": "thinking", "refusal": "refusal"}
_FILES = ("blob", "uri", "file", "image", "binary")
_MODALITIES = {"image": "image", "audio": "audio"}


def read_prompt(url: str, data: bytes) -> Prompt:
    body = Body(data)
    instructions = [part for raw in body.take_list("system") for part in _parts(loads(raw))]
    return Prompt(
        model=as_word(body.take("model")),
        messages=body.take_list("messages"),
        tools=body.take_list("tools"),
        system=parts.system(instructions),
        parameters=as_object(body.take("parameters")),
    )


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    role, found = entry.get("role"), _parts(entry.get("parts", entry.get("content")))
    if role in ("tool", "function") and not any(part.kind in _RESULTS.values() for part in found):
        found = parts.result(
            "tool_result", _first(entry, "tool_call_id", "id"), found, name=entry.get("name")
        )
    found += [_call("tool_call", call) for call in objects(entry.get("tool_calls"))]
    return parts.message(role, parts.mark_hosted(found) if len(found) > 1 else found)


def _first(block: Object, *names: str) -> Any:
    return next((block[name] for name in names if block.get(name) is not None), None)


def _parts(content: Any) -> list[Part]:
    return [part for block in as_list(content) for part in _block(block)]


def _block(block: Any) -> list[Part]:
    kind = as_text(as_object(block).get("type"))
    if kind in _PROSE:
        return parts.prose(shown(_first(block, "content", "text", kind)), _PROSE[kind])
    if kind in _CALLS:
        return [_call(_CALLS[kind], block)]
    if kind in _RESULTS:
        return _result(_RESULTS[kind], block)
    if kind in _FILES and (file := _file(kind, block)):
        return [file]
    return openai_content.read_content([block])


def _call(kind: str, block: Object) -> Part:
    function = as_object(block.get("function")) or block
    arguments = _first(function, "arguments", "input", "args", "server_tool_call")
    origin = parts.mcp_origin(server) if (server := block.get("anthropic_mcp_server_name")) else None
    return parts.call(
        kind, _first(block, "id", "toolCallId"), _first(function, "name", "toolName"), arguments, origin
    )


def _result(kind: str, block: Object) -> list[Part]:
    value = _first(block, "response", "result", "output", "content", "server_tool_call_response")
    failed = block.get("is_error") is True
    if "toolCallId" in block and as_object(value).keys() == {"type", "value"}:
        value, failed = value["value"], as_text(value["type"]).startswith("error")
    call_id, name = _first(block, "id", "toolCallId", "tool_use_id"), _first(block, "name", "toolName")
    return parts.result(kind, call_id, parts.prose(shown(value)), name=name, failed=failed)


def _file(kind: str, block: Object) -> Part | None:
    source = as_object(block.get("source")) or block
    held = as_text(_first(source, "content", "data", "image"))
    url = _first(source, "uri", "url", "file_id") or (held if held.startswith(("http:", "https:")) else None)
    if not (held or as_word(url)):
        return None
    return parts.media(
        _MODALITIES.get(as_text(block.get("modality")) or kind),
        data=None if url else held,
        url=url,
        media_type=_first(source, "mime_type", "media_type", "mediaType", "mimeType"),
        name=block.get("filename"),
    )


def read_tools(entry: Any) -> list[Tool]:
    tools = openai_content.read_tools(entry)
    for tool in tools:
        tool.name = as_word(as_object(entry).get("name")) or tool.name
        tool.parameters = tool.parameters or _first(as_object(entry), "inputSchema", "input_schema")
    return tools


def read_answer(body: bytes, content_type: str) -> Answer:
    """The body is a list of messages, one for each choice."""
    choices = [parts.joined(read_message(entry).parts) for entry in as_list(loads(body))]
    return Answer(parts=choices[0] if choices else [], other_choices=choices[1:])


FORMAT = Format(
    "opentelemetry",
    (("messages",), ("tools",), ("system",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
