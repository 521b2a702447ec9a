"""Answers in the OpenAI Chat Completions format."""

import json
import time
from collections.abc import Iterator
from typing import Any

from example.provider.answers import Answer, ToolCall, Usage, new_id, reported, words
from example.provider.replies import error_body


def body(answer: Answer, request: dict[str, Any]) -> dict[str, Any]:
    message = {"role": "assistant", "content": answer.text or None} | reported(
        reasoning_content=answer.thinking or None,
        tool_calls=[_tool_call(call, call.arguments_text) for call in answer.tool_calls] or None,
    )
    choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
    envelope = _envelope("chat.completion", answer, request)
    return envelope | reported(choices=[choice], usage=answer.usage and _usage(answer.usage))


def chunks(answer: Answer, request: dict[str, Any]) -> Iterator[str]:
    envelope = _envelope("chat.completion.chunk", answer, request)

    def event(delta: dict[str, Any], finish: str | None = None) -> str:
        return _event(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    opening = event({"role": "assistant", "content": ""})
    for delta in _deltas(answer):
        yield opening + event(delta)
        opening = ""
    yield opening + event({}, answer.finish_reason)
    if answer.usage and (request.get("stream_options") or {}).get("include_usage"):
        yield _event(envelope | {"choices": [], "usage": _usage(answer.usage)})
    yield "data: [DONE]\n\n"


def error_chunk() -> str:
    return _event({"error": error_body(500, "The server failed in mid-answer.")["error"]})


def _deltas(answer: Answer) -> Iterator[dict[str, Any]]:
    yield from ({"reasoning_content": word} for word in words(answer.thinking))
    yield from ({"content": word} for word in words(answer.text))
    for index, call in enumerate(answer.tool_calls):
        first, rest = call.argument_pieces
        yield {"tool_calls": [{"index": index, **_tool_call(call, first)}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": rest}}]}


def _envelope(kind: str, answer: Answer, request: dict[str, Any]) -> dict[str, Any]:
    model = answer.model or request.get("model")
    return {"id": new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": model}


def _tool_call(call: ToolCall, arguments: str) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _usage(usage: Usage) -> dict[str, Any]:
    cache = reported(cached_tokens=usage.cached, cache_write_tokens=usage.cache_write)
    return reported(
        prompt_tokens=usage.input,
        completion_tokens=usage.output,
        total_tokens=usage.input + usage.output,
        prompt_tokens_details=cache or None,
        completion_tokens_details=reported(reasoning_tokens=usage.reasoning) or None,
    )


def _event(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"
