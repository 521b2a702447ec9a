"""A call's content from its model trace, so already masked, as attributes in the GenAI conventions."""

from typing import Any

from traces.formats.jsontext import dumps
from traces.formats.neutral import Message, Part
from traces.formats.values import Object, parsed
from traces.otlp.spans import Attributes
from traces.store.log import calls
from traces.transcript.log import Call, Log

MAX_FILE_CHARACTERS = 1_000_000  # of base64. A larger file goes without its data.

_PROSE = {"text": "text", "thinking": "reasoning"}
_CALLS = {"tool_call": "tool_call", "hosted_call": "server_tool_call"}
_RESULTS = {"tool_result": "tool_call_response", "hosted_result": "server_tool_call_response"}
_PARAMETERS = ("temperature", "top_p", "top_k", "max_tokens", "seed", "frequency_penalty", "presence_penalty")


class StoredContent:
    """Reads the calls of one run, which mostly share a conversation."""

    def __init__(self) -> None:
        self._log: Log | None = None

    def attributes(self, span_id: str) -> Attributes:
        if not (self._log and span_id in self._log.calls):
            if (found := calls.find(span_id)) is None:
                return {}
            self._log = found[0]
        return _attributes(self._log, self._log.calls[span_id])


def _attributes(log: Log, call: Call) -> Attributes:
    sent, answer = log.sent(call), log.answer(call.answer)
    history = [
        log.message(call, hash) for index, hash in enumerate(sent.hashes) if index not in sent.in_prompt
    ]
    system = "".join(section.text for section in sent.sections or ())
    ending = {"finish_reason": answer.finish_reason or ""} if answer else {}
    choices = [answer.parts, *answer.other_choices] if answer and answer.parts else []
    lists = {
        "gen_ai.system_instructions": [{"type": "text", "content": system}] if system else [],
        "gen_ai.input.messages": [_message(message) for message in history if message],
        "gen_ai.output.messages": [_message(Message("assistant", parts)) | ending for parts in choices],
        "gen_ai.tool.definitions": [
            {"type": "function", "name": tool.name}
            | _described(tool.schema)
            | {"parameters": tool.parameters}
            for tool in sent.tools or ()
        ],
    }
    parameters = {f"gen_ai.request.{name}": (sent.parameters or {}).get(name) for name in _PARAMETERS}
    return parameters | {name: dumps(entries).decode() for name, entries in lists.items() if entries}


def _described(schema: Any) -> Object:
    holders = (schema, schema.get("function"), schema.get("toolSpec")) if isinstance(schema, dict) else ()
    texts = (holder.get("description") for holder in holders if isinstance(holder, dict))
    return {"description": text} if (text := next(filter(None, texts), None)) else {}


def _message(message: Message) -> Object:
    parts = [
        {name: value for name, value in _part(part).items() if value is not None} for part in message.parts
    ]
    return {"role": message.role, "parts": parts}


def _part(part: Part) -> Object:
    if part.kind in _CALLS:
        return {
            "type": _CALLS[part.kind],
            "id": part.id,
            "name": part.name,
            "arguments": parsed(part.arguments or ""),
        }
    if part.kind in _RESULTS:
        return {"type": _RESULTS[part.kind], "id": part.id, "response": part.text}
    file = {"modality": part.kind, "mime_type": part.media_type}
    if part.url:
        return {"type": "uri", **file, "uri": part.url}
    if part.data:
        fits = len(part.data) <= MAX_FILE_CHARACTERS
        return {"type": "blob", **file, **({"content": part.data} if fits else {"content_left_out": True})}
    return {"type": _PROSE.get(part.kind, part.kind), "content": part.text}
