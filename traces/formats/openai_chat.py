"""OpenAI's Chat Completions, and the many hosts that copy it."""

from typing import Any

from msgspec import Struct

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.finishing import conclude
from traces.formats.framing import EventReader, Events
from traces.formats.model_urls import is_versioned, model_in
from traces.formats.neutral import Answer, Message, Prompt
from traces.formats.openai_content import read_content, read_tools
from traces.formats.openai_draft import Draft
from traces.formats.openai_usage import read_usage
from traces.formats.values import Object, as_count, as_object, as_word, objects


class _Choice(Struct, gc=False):
    index: Any = 0
    delta: Any = None
    message: Any = None
    messages: Any = None  # Mistral's, in place of `message`, when it ran tools of its own
    text: Any = None  # of the legacy Completions API
    finish_reason: Any = None
    error: Any = None
    usage: Any = None  # Moonshot's, beside the finish reason


class _Chunk(Struct, gc=False):
    """A stream's event, or a whole response."""

    id: Any = None
    model: Any = None
    choices: list[_Choice] | None = None
    usage: Any = None
    x_groq: Any = None
    service_tier: Any = None
    error: Any = None
    message: Any = None  # of an error that has no wrapper, as from vLLM and Mistral
    base_resp: Any = None  # MiniMax's outcome, which is an error unless its code is 0


_read_chunks = EventReader(_Chunk)


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    if not body.has("messages", "model"):
        return None
    return Prompt(
        model=as_word(body.take("model")) or model_in(url),
        messages=body.take_list("messages"),
        tools=body.take_list("tools") + body.take_list("functions"),
        stream=body.take("stream") is True,
        parameters=body.rest(),
    )


def _read_completion_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    model = as_word(body.take("model")) or model_in(url)
    if not body.has("prompt") or not (model or is_versioned(url)):
        return None
    texts, stream = body.take_texts("prompt"), body.take("stream") is True
    return Prompt(model, texts, [], stream=stream, parameters=body.rest())


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    role, content = entry.get("role"), entry.get("content")
    if type(content) is str and len(entry) == 2 and role in ("user", "assistant"):  # most of any history
        return Message(role, parts.prose(content))
    if role == "assistant":
        draft = Draft()
        draft.add(entry, whole=True)
        found = draft.parts()
    elif role in ("tool", "function"):
        call_id = entry.get("tool_call_id")
        found = parts.result("tool_result", call_id, read_content(content), name=entry.get("name"))
    else:
        found = read_content(content)
    return parts.message(role, found, parts.has_cache_marker(entry, *objects(content)))


def read_answer(body: bytes, content_type: str) -> Answer:
    events = _read_chunks(body, content_type)
    answer = events.start_answer()
    drafts = _read_choices(events, answer)
    _read_envelopes(events.items, answer)
    if drafts:
        answer.parts, *answer.other_choices = [draft.parts() for draft in drafts]
        answer.finish_reason = drafts[0].finish_reason
    if answer.status is None:
        _conclude(answer, events, drafts)
    return answer


def _read_choices(events: Events, answer: Answer) -> list[Draft]:
    drafts: dict[int, Draft] = {}
    draft, last_index, usage = Draft(), object(), None
    for position, chunk in enumerate(events.items):
        for choice in chunk.choices or ():
            if choice.index != last_index:
                last_index = choice.index
                draft = drafts.setdefault(as_count(last_index) or 0, Draft())
            delta = choice.delta
            # Nearly every event of a long stream is this one.
            if type(delta) is dict and len(delta) == 1 and type(text := delta.get("content")) is str:
                draft.text.append(text)
            else:
                text = draft.add(_addition(choice, events), whole=not events.streamed)
            if answer.first_token_offset is None and text:
                events.note_output(answer, position)
            if choice.finish_reason:
                _finish(draft, choice)
                usage = choice.usage
            elif choice.finish_reason == "" and not events.streamed:
                draft.finish_reason = ""
            if choice.error:
                fail(answer, choice.error)
    if usage and len(drafts) == 1:  # Of several choices, each may count only its own output.
        read_usage(answer, as_object(usage))
    return [drafts[index] for index in sorted(drafts)]


def _finish(draft: Draft, choice: _Choice) -> None:
    draft.finish_reason = as_word(choice.finish_reason)
    if choice.messages and not choice.message:
        for message in objects(choice.messages):
            draft.add(message, whole=True)


def _addition(choice: _Choice, events: Events) -> Object:
    # Perplexity sends both: the message so far beside each delta, and an empty delta beside a whole one.
    first, second = (choice.delta, choice.message) if events.streamed else (choice.message, choice.delta)
    found = second if first is None else first
    return {"content": choice.text} if found is None else as_object(found)


def _read_envelopes(chunks: list[_Chunk], answer: Answer) -> None:
    answer.id = as_word(next((chunk.id for chunk in chunks if chunk.id), None))
    answer.model = as_word(next((chunk.model for chunk in chunks if chunk.model), None))
    if chunks:
        answer.service_tier = as_word(chunks[-1].service_tier) or as_word(chunks[0].service_tier)
    usage = None
    for chunk in [c for c in chunks if c.usage or c.x_groq or c.error or c.message or c.base_resp]:
        groq = as_object(chunk.x_groq)
        usage = as_object(chunk.usage) or as_object(groq.get("usage")) or usage
        if error := chunk.error or groq.get("error") or (not chunk.choices and as_word(chunk.message)):
            fail(answer, error)
        elif as_count((outcome := as_object(chunk.base_resp)).get("status_code")):
            fail(answer, {"message": outcome.get("status_msg") or f"Error {outcome['status_code']}"})
    if usage:
        read_usage(answer, usage)


def _conclude(answer: Answer, events: Events, drafts: list[Draft]) -> None:
    if not events.streamed and not any(chunk.choices is not None for chunk in events.items):
        answer.unreadable = answer.unreadable or "The response has no choices."
    # Some hosts never send `[DONE]`, and others never give a finish reason.
    elif events.done or not events.streamed or (drafts and all(draft.finish_reason for draft in drafts)):
        conclude(answer)


FORMAT = Format(
    "openai-chat",
    (("messages",), ("tools",), ("functions",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
COMPLETIONS = Format(
    "openai-completions", (("prompt",),), _read_completion_prompt, read_message, read_tools, read_answer
)
