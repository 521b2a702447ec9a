"""Gathers a reported call's content, from wherever its convention keeps it, for the "opentelemetry" format."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Raw

from traces.formats.jsontext import dumps, split_array
from traces.formats.values import Object, as_list, as_object, as_text, objects, shown
from traces.otlp.conventions import event_body, structured
from traces.otlp.records import all_attributes
from traces.otlp.spans import Attributes, OtlpSpan

FORMAT = "opentelemetry"

_PARAMETER_PREFIXES = ("gen_ai.request.", "ai.settings.")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


class Content(NamedTuple):
    request: bytes
    response: bytes


class _Said(NamedTuple):
    """Lists of decoded values, or of undecoded ones where a long history came as JSON text."""

    messages: list[Any]
    choices: list[Any]
    tools: list[Any]


def content_of(span: OtlpSpan, model: str | None) -> Content | None:
    """None if the span reports no message."""
    attributes = all_attributes(span)
    system = _entries(attributes.get("gen_ai.system_instructions"))
    messages, choices, tools = said = _Said([], [], [])
    for read in _READERS:
        for kept, found in zip(said, read(span, attributes), strict=True):
            kept += [] if kept else found
        if messages and choices:
            break
    if not (messages or choices or system):
        return None
    request: Object = {"model": model, "system": system, "messages": messages, "tools": tools}
    request["parameters"] = _parameters(attributes)
    return Content(dumps({name: value for name, value in request.items() if value}), dumps(choices))


def _entries(value: Any) -> list[Any]:
    """A list that may have come as JSON text. Text that a length limit cut off stays whole, as one entry."""
    if type(value) is str and value.lstrip().startswith("["):
        try:
            entries: list[Raw] | None = split_array(value.encode())
        except ValueError:
            return [value]
        return entries or []
    return [structured(entry) for entry in as_list(value) if entry != ""]


def _parameters(attributes: Attributes) -> Object:
    given = as_object(structured(attributes.get("llm.invocation_parameters")))
    for name, value in attributes.items():
        if name.startswith(_PARAMETER_PREFIXES):
            given[name.split(".", 2)[2]] = value
    return {name: value for name, value in given.items() if name not in ("model", "messages", "tools")}


def _numbered(attributes: Attributes, prefix: str) -> list[Attributes]:
    """The entries of a list that was flattened, as `prefix0.role`, `prefix0.content`, `prefix1.role`..."""
    entries: dict[int, Attributes] = defaultdict(dict)
    for name, value in attributes.items():
        if name.startswith(prefix):
            number, _, field = name[len(prefix) :].partition(".")
            if number.isdecimal() and len(number) < 10:
                entries[int(number)][field] = value
    return [entries[number] for number in sorted(entries)]


def _genai(span: OtlpSpan, attributes: Attributes) -> _Said:
    names = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions")
    return _Said(*(_entries(attributes.get(name)) for name in names))


def _openinference(span: OtlpSpan, attributes: Attributes) -> _Said:
    if "openinference.span.kind" not in attributes:
        return _Said([], [], [])
    texts = [entry.get("prompt.text") for entry in _numbered(attributes, "llm.prompts.")]
    texts += [entry.get("embedding.text") for entry in _numbered(attributes, "embedding.embeddings.")]
    return _Said(
        [_openinference_message(entry) for entry in _numbered(attributes, "llm.input_messages.")]
        or [text for text in texts + as_list(attributes.get("llm.prompts")) if text],
        [_openinference_message(entry) for entry in _numbered(attributes, "llm.output_messages.")]
        or [entry.get("completion.text") for entry in _numbered(attributes, "llm.choices.")],
        [structured(entry.get("tool.json_schema")) for entry in _numbered(attributes, "llm.tools.")],
    )


def _openinference_message(entry: Attributes) -> Object:
    blocks = [
        {
            "type": block.get("message_content.type") or "text",
            "text": block.get("message_content.text"),
            "url": block.get("message_content.image.image.url") or block.get("message_content.image"),
        }
        for block in _numbered(entry, "message.contents.")
        if block.get("message_content.type") != "tool_use"  # It is among the tool calls too.
    ]
    calls = [
        {name.rpartition(".")[2]: value for name, value in call.items()}
        for call in _numbered(entry, "message.tool_calls.")
    ]
    fields = {name: entry.get(f"message.{name}") for name in ("role", "name", "tool_call_id", "content")}
    content = fields["content"] or [_given(block) for block in blocks]
    return _given(fields | {"content": content, "tool_calls": calls})


def _given(fields: Object) -> Object:
    return {name: value for name, value in fields.items() if value}


def _vercel(span: OtlpSpan, attributes: Attributes) -> _Said:
    thought = attributes.get("ai.response.reasoning")
    text = attributes.get("ai.response.text") or attributes.get("ai.response.object")
    calls = objects(structured(attributes.get("ai.response.toolCalls")))
    answer = _given(
        {"content": [{"type": "reasoning", "text": thought}] * bool(thought) + [text] * bool(text)}
    )
    answer |= _given({"tool_calls": calls})
    return _Said(
        _entries(attributes.get("ai.prompt.messages") or attributes.get("ai.values")),
        [answer] if answer else [],
        _entries(attributes.get("ai.prompt.tools")),
    )


def _openllmetry(span: OtlpSpan, attributes: Attributes) -> _Said:
    functions = _numbered(attributes, "llm.request.functions.")
    return _Said(
        [_openllmetry_message(entry) for entry in _numbered(attributes, "gen_ai.prompt.")],
        [_openllmetry_message(entry) for entry in _numbered(attributes, "gen_ai.completion.")],
        [{name: structured(value) for name, value in function.items()} for function in functions],
    )


def _openllmetry_message(entry: Attributes) -> Object:
    content = entry.get("content")
    blocks = structured(content)  # A list of blocks comes as JSON, but so does many a plain text.
    if type(blocks) is list and blocks and all("type" in as_object(block) for block in blocks):
        content = blocks if entry.get("role") != "tool" else content
    fields = {name: entry.get(name) for name in ("role", "tool_call_id")}
    return _given(fields | {"content": content, "tool_calls": _numbered(entry, "tool_calls.")})


def _events(span: OtlpSpan, attributes: Attributes) -> _Said:
    """The earlier GenAI conventions had an event for each message. Pydantic AI listed them in an attribute."""
    events = [(event.name, event_body(event.attributes)) for event in span.events]
    events += [
        (as_text(body.get("event.name")), body) for body in objects(structured(attributes.get("events")))
    ]
    return _Said(
        [_event_message(_MESSAGE_EVENTS[name], body) for name, body in events if name in _MESSAGE_EVENTS],
        [_event_message("assistant", _choice(body)) for name, body in events if name == "gen_ai.choice"],
        [],
    )


def _choice(body: Object) -> Object:
    message = structured(body.get("message"))
    return body | (message if type(message) is dict else _given({"content": message}))


def _event_message(role: str, body: Object) -> Object:
    content = body.get("content")
    return _given(
        {
            "role": body.get("role") or role,
            "content": content if type(content) is list and role != "tool" else shown(content),
            "tool_call_id": body.get("id") if role == "tool" else None,
            "tool_calls": structured(body.get("tool_calls")),
        }
    )


def _whole_texts(span: OtlpSpan, attributes: Attributes) -> _Said:
    """The first GenAI conventions had one attribute for each side."""
    return _Said(_entries(attributes.get("gen_ai.prompt")), _entries(attributes.get("gen_ai.completion")), [])


_READERS: tuple[Callable[[OtlpSpan, Attributes], _Said], ...] = (
    _genai,
    _openinference,
    _vercel,
    _openllmetry,
    _events,
    _whole_texts,
)
