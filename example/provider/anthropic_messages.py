"""Answers in the Anthropic Messages format."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from example.provider.answers import Answer, Usage, new_id, reported, words
from example.provider.replies import error_body

STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
SIGNATURE = "c2NyaXB0ZWQ="


class Block(NamedTuple):
    whole: dict[str, Any]
    empty: dict[str, Any]
    deltas: list[dict[str, Any]]


def body(answer: Answer, request: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": answer.model or request.get("model"),
        "content": [block.whole for block in _blocks(answer)],
        "stop_reason": STOP_REASONS.get(answer.finish_reason, answer.finish_reason),
        "stop_sequence": None,
        "usage": _usage(answer.usage) if answer.usage else {},
    }


def chunks(answer: Answer, request: dict[str, Any]) -> Iterator[str]:
    message = body(answer, request)
    # Like the real API, the stream opens with one output token and ends with cumulative figures.
    first_usage = message["usage"] and message["usage"] | {"output_tokens": 1}
    start = message | {"content": [], "stop_reason": None, "usage": first_usage}
    pending = _event("message_start", message=start)
    for index, block in enumerate(_blocks(answer)):
        pending += _event("content_block_start", index=index, content_block=block.empty)
        for delta in block.deltas:
            yield pending + _event("content_block_delta", index=index, delta=delta)
            pending = ""
        pending += _event("content_block_stop", index=index)
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield pending + _event("message_delta", delta=stop, usage=message["usage"])
    yield _event("message_stop")


def error_chunk() -> str:
    return _event("error", error=error_body(529, "Overloaded")["error"])


def _blocks(answer: Answer) -> Iterator[Block]:
    if answer.thinking:
        deltas = [{"type": "thinking_delta", "thinking": word} for word in words(answer.thinking)]
        yield Block(
            {"type": "thinking", "thinking": answer.thinking, "signature": SIGNATURE},
            {"type": "thinking", "thinking": "", "signature": ""},
            [*deltas, {"type": "signature_delta", "signature": SIGNATURE}],
        )
    if answer.text:
        deltas = [{"type": "text_delta", "text": word} for word in words(answer.text)]
        yield Block({"type": "text", "text": answer.text}, {"type": "text", "text": ""}, deltas)
    for call in answer.tool_calls:
        empty = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in call.argument_pieces]
        yield Block(empty | {"input": call.arguments}, empty, deltas)


def _usage(usage: Usage) -> dict[str, Any]:
    return reported(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_input_tokens=usage.cached,
        cache_creation_input_tokens=usage.cache_write,
        output_tokens_details=reported(thinking_tokens=usage.reasoning) or None,
    )


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
