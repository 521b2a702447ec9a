"""Bedrock's InvokeModel, where each model has its own body and an ARN may hide which model it is.

Chat models are recognised by shape and read as Anthropic, Converse (Nova) or OpenAI. Text and embedding
models (Llama, Mistral, DeepSeek, Titan, Cohere) are read here.
"""

from typing import Any

from traces.formats import anthropic, bedrock_converse, openai_chat, parts
from traces.formats.base import Format
from traces.formats.bedrock_options import note_intervention
from traces.formats.body import Body
from traces.formats.endpoints import path_of
from traces.formats.errors import fail
from traces.formats.finishing import conclude
from traces.formats.framing import Events, read_events
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Message, Prompt, Tokens, Tool
from traces.formats.values import Object, as_count, as_object, as_text, as_word, first_count, objects

_INPUTS = ("prompt", "inputText", "texts", "message")
_TEXTS = ("generation", "outputText", "text", "completion")
_LISTS = ("results", "outputs", "generations", "choices")
_REASONS = ("stop_reason", "completionReason", "finish_reason")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
_METRICS = "amazon-bedrock-invocationMetrics"


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    prompt: Prompt | None
    if body.has(*_INPUTS):
        prompt = Prompt(model_in(url), body.take_texts(*_INPUTS), [], parameters=body.rest())
    elif not body.has("messages"):
        return None
    elif body.has("anthropic_version"):
        prompt = anthropic.read_prompt(url, data)
    elif body.has("inferenceConfig", "toolConfig", "schemaVersion", "system"):
        prompt = bedrock_converse.read_prompt(url, data)
    else:
        prompt = openai_chat.read_prompt(url, data)
    if prompt:
        prompt.stream = path_of(url).endswith("-stream")
    return prompt


def read_message(entry: Any) -> Message:
    kinds = [block.get("type") for block in objects(as_object(entry).get("content"))]
    if None in kinds:
        return bedrock_converse.FORMAT.read_message(entry)
    is_anthropic = any(kind in _ANTHROPIC_BLOCKS for kind in kinds)
    return anthropic.read_message(entry) if is_anthropic else openai_chat.read_message(entry)


def read_tools(entry: Any) -> list[Tool]:
    definition = as_object(entry)
    if "function" in definition:
        return openai_chat.FORMAT.read_tools(entry)
    owner = anthropic.FORMAT if "name" in definition else bedrock_converse.FORMAT
    return owner.read_tools(entry)


def read_answer(body: bytes, content_type: str) -> Answer:
    events = read_events(body, content_type)
    first, last = (events.items[0], events.items[-1]) if events.items else ({}, {})
    if first.get("type") in ("message", "message_start"):
        answer = anthropic.answer_from(events)
    elif "messageStart" in first or "stopReason" in first:
        answer = bedrock_converse.answer_from(events)
    elif "choices" in first and ("usage" in first or "text" not in _result(first)):
        answer = openai_chat.read_answer(body, content_type)
        if answer.finish_reason is None and answer.error is None and (reason := _reason(_result(last))):
            answer.finish_reason = reason  # Mistral Large calls it `stop_reason`.
            conclude(answer)
    else:
        answer = _plain_answer(events)
    answer.tokens = answer.tokens or _tokens(last)
    return note_intervention(answer, events)


def _plain_answer(events: Events) -> Answer:
    answer, texts, calls = events.start_answer(), [], []
    for position, event in enumerate(events.items):
        result = _result(event)
        if "tool_calls" in result:  # Cohere's
            calls += objects(result["tool_calls"])
        if text := next((as_text(result[name]) for name in _TEXTS if name in result), ""):
            texts.append(text)
            events.note_output(answer, position)
        answer.finish_reason = _reason(result) or answer.finish_reason
        if event.get("error"):
            fail(answer, event)
    answer.parts = parts.prose("".join(texts))
    answer.parts += [
        parts.call("tool_call", None, call.get("name"), call.get("parameters")) for call in calls
    ]
    ended = events.items and (not events.streamed or answer.finish_reason or _METRICS in events.items[-1])
    if ended and answer.status is None:
        conclude(answer)
    return answer


def _reason(result: Object) -> str | None:
    return next((as_word(result[name]) for name in _REASONS if name in result), None)


def _result(event: Object) -> Object:
    listed = objects(next(filter(None, map(event.get, _LISTS)), None))
    return listed[0] if listed else event


def _tokens(event: Object) -> Tokens | None:
    metrics = as_object(event.get(_METRICS))
    given = first_count(
        metrics.get("inputTokenCount"), event.get("prompt_token_count"), event.get("inputTextTokenCount")
    )
    generated = first_count(
        metrics.get("outputTokenCount"), event.get("generation_token_count"), _result(event).get("tokenCount")
    )
    read, written = metrics.get("cacheReadInputTokenCount"), metrics.get("cacheWriteInputTokenCount")
    return None if given is None else Tokens(False, given, generated, as_count(read), as_count(written))


FORMAT = Format(
    "bedrock-invoke",
    (("messages",), ("tools",), ("toolConfig", "tools"), ("system",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
