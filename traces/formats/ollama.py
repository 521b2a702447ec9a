"""Ollama's own chat and generate endpoints."""

from typing import Any

from msgspec import Raw

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.finishing import conclude
from traces.formats.framing import Events, read_events
from traces.formats.jsontext import dumps
from traces.formats.neutral import Answer, Message, Part, Prompt, Tokens
from traces.formats.openai_content import read_content, read_tools
from traces.formats.values import Object, as_count, as_list, as_object, as_text, as_word, objects


def _read_chat(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    return _prompt(body, body.take_list("messages"))


def _read_generate(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    text, images = body.take("prompt"), body.take("images")
    message = {"role": "user", "content": text, "images": images} if images else text
    return _prompt(body, [Raw(dumps(message))] if message else [])


def _prompt(body: Body, messages: list[Raw]) -> Prompt | None:
    # A request with nothing to answer only loads or unloads the model.
    if not messages or not body.has("model"):
        return None
    return Prompt(
        model=as_word(body.take("model")),
        messages=messages,
        tools=body.take_list("tools"),
        system=parts.system(parts.prose(body.take("system"))),
        stream=body.take("stream") is not False,
        parameters=body.rest(),
    )


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    found = _parts(entry)
    if entry.get("role") == "tool":
        name = entry.get("tool_name") or entry.get("name")
        found = parts.result("tool_result", entry.get("tool_call_id"), found, name=name)
    return parts.message(entry.get("role"), found)


def _parts(message: Object) -> list[Part]:
    return [
        *parts.prose(message.get("thinking"), "thinking"),
        *read_content(message.get("content")),
        *(parts.media("image", data=image) for image in as_list(message.get("images"))),
        *map(_call, objects(message.get("tool_calls"))),
    ]


def _call(call: Object) -> Part:
    function = as_object(call.get("function"))
    return parts.call("tool_call", call.get("id"), function.get("name"), function.get("arguments", {}))


def read_answer(body: bytes, content_type: str) -> Answer:
    events = read_events(body, content_type)
    answer = events.start_answer()
    if not events.items:
        return answer
    last = events.items[-1]
    answer.model = as_word(events.items[0].get("model"))
    answer.parts = _parts(_whole_message(events, answer))
    if last.get("error"):
        fail(answer, last)
    elif last.get("done"):
        answer.finish_reason = as_word(last.get("done_reason"))
        conclude(answer)
        answer.tokens = _tokens(last)
    elif "done" not in last:
        answer.unreadable = "The response does not say whether it is done."
    return answer


def _tokens(last: Object) -> Tokens | None:
    given, generated = as_count(last.get("prompt_eval_count")), as_count(last.get("eval_count"))
    if given is None and generated is None:
        return None
    return Tokens(True, given, generated, as_count(last.get("prompt_eval_cached_count")))


def _whole_message(events: Events, answer: Answer) -> Object:
    texts, thoughts, calls = [], [], []
    for position, event in enumerate(events.items):
        delta = as_object(event.get("message")) or event
        text, thought, called = (
            delta.get("content") or delta.get("response"),
            delta.get("thinking"),
            delta.get("tool_calls"),
        )
        if text:
            texts.append(as_text(text))
        if thought:
            thoughts.append(as_text(thought))
        if called:
            calls += as_list(called)
        if answer.first_token_offset is None and (text or thought or called):
            events.note_output(answer, position)
    whole = {"content": "".join(texts), "thinking": "".join(thoughts), "tool_calls": calls}
    return whole | {"images": events.items[-1].get("image") or None}


FORMAT = Format("ollama", (("messages",), ("tools",)), _read_chat, read_message, read_tools, read_answer)
GENERATE = Format("ollama-generate", (("system",),), _read_generate, read_message, read_tools, read_answer)
