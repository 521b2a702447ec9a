"""An assistant's message in Chat Completions, put together from its deltas or read whole."""

from dataclasses import dataclass, field
from typing import Any

from traces.formats import parts
from traces.formats.neutral import Part
from traces.formats.openai_content import read_content
from traces.formats.values import Object, as_count, as_object, as_text, as_word, objects, shown

_OUTPUT_FIELDS = {"content", "images", "tool_calls", "function_call", "refusal", "audio", "executed_tools"}
_MAX_NAME_CHARS = 1000
_MAX_AWAITED_CALLS = 100


@dataclass(slots=True)
class _Call:
    id: str | None = None
    name: str | None = None
    arguments: list[str] = field(default_factory=list)
    result: list[Part] | None = None  # if the provider ran it


class Draft:
    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.text: list[str] = []
        self._thinking: list[str] = []
        self._refusal: list[str] = []
        self._blocks: list[Part] = []  # the content before `text`
        self._audio: list[Object] = []
        self._hosted: dict[int | None, Object] = {}
        self._calls: list[_Call] = []
        self._open_calls: dict[int | None, _Call] = {}

    def add(self, delta: Object, *, whole: bool) -> bool:
        """Take in a delta or a whole message, and say whether it held any output."""
        if delta.get("tool_call_id") and self._add_result(delta):
            return True
        had_output = False
        for name, value in delta.items():
            # Snowflake fills the objects that it doesn't use with empty values.
            if value and name in _OUTPUT_FIELDS and (type(value) is not dict or any(value.values())):
                had_output = True
                self._add_field(name, value, whole)
        thought = delta.get("reasoning_content") or delta.get("reasoning") or delta.get("reasoning_text")
        if type(thought) is not str:
            thought = ""
        if not thought and "reasoning_details" in delta:  # OpenRouter, which usually says it twice
            details = objects(delta["reasoning_details"])
            thought = "".join(as_text(detail.get("text") or detail.get("summary")) for detail in details)
        if thought:
            self._thinking.append(thought)
        return had_output or bool(thought)

    def _add_result(self, message: Object) -> bool:
        """Mistral sends its own tools' calls as it does a client's, and then their results as messages."""
        recent = self._calls[-_MAX_AWAITED_CALLS:]
        call = next((call for call in recent if call.id == message["tool_call_id"]), None)
        if call is not None:
            call.result = call.result or []
            call.result += read_content(message.get("content"))
        return call is not None

    def _add_field(self, name: str, value: Any, whole: bool) -> None:
        if name == "content" and type(value) is str:
            self.text.append(value)
        elif name in ("content", "images"):
            self._blocks += parts.prose("".join(self.text)) + read_content(value)
            self.text.clear()
        elif name == "tool_calls":
            for entry in objects(value):
                self._add_call(entry, whole)
        elif name == "function_call":
            self._add_call({"function": value}, whole)
        elif name == "refusal":
            self._refusal.append(as_text(value))
        elif name == "audio":
            self._audio.append(as_object(value))
        else:  # Groq sends each of its own tools twice: when it starts, and with its output
            self._hosted.update((as_count(tool.get("index")), tool) for tool in objects(value))

    def _add_call(self, entry: Object, whole: bool) -> None:
        function = as_object(entry.get("function") or entry.get("custom"))
        call_id, name = as_word(entry.get("id")), as_word(function.get("name"))
        index = as_count(entry.get("index"))
        call = None if whole else self._open_calls.get(index)
        # Some hosts give parallel calls one index, or none; others repeat the id and name in every delta.
        if call is None or (name and call.name and _is_another(call, call_id, name, index)):
            call = self._open_calls[index] = _Call()
            self._calls.append(call)
        call.id = call.id or call_id
        if name and name != call.name:
            call.name = ((call.name or "") + name)[:_MAX_NAME_CHARS]
        call.arguments.append(shown(function.get("arguments", function.get("input"))))

    def parts(self) -> list[Part]:
        return parts.joined(
            [
                *parts.prose("".join(self._thinking), "thinking"),
                *(part for tool in self._hosted.values() for part in _hosted_parts(tool)),
                *self._blocks,
                *parts.prose("".join(self.text)),
                *parts.prose("".join(self._refusal), "refusal"),
                *([_audio_part(self._audio)] if self._audio else []),
                *(part for call in self._calls for part in _call_parts(call)),
            ]
        )


def _is_another(call: _Call, call_id: str | None, name: str, index: int | None) -> bool:
    return call_id != call.id if call_id else index is None or (name != call.name and any(call.arguments))


def _call_parts(call: _Call) -> list[Part]:
    arguments = "".join(call.arguments)
    if call.result is None:
        return [parts.call("tool_call", call.id, call.name, arguments)]
    return [
        parts.call("hosted_call", call.id, call.name, arguments, "provider"),
        *parts.result("hosted_result", call.id, parts.joined(call.result), name=call.name, origin="provider"),
    ]


def _hosted_parts(tool: Object) -> list[Part]:
    name = as_word(tool.get("name")) or as_word(tool.get("type"))
    return [
        parts.call("hosted_call", None, name, tool.get("arguments"), "provider"),
        Part("hosted_result", shown(tool.get("output")), name=name, origin="provider"),
    ]


def _audio_part(pieces: list[Object]) -> Part:
    # Streamed sound is raw samples in padded pieces, which would not play: only the words are kept.
    part = parts.media("audio", data=pieces[0].get("data") if len(pieces) == 1 else None)
    part.url = None if part.data else as_word(pieces[0].get("id"))
    part.text = "".join(as_text(piece.get("transcript")) for piece in pieces)
    return part
