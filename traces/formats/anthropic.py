"""Anthropic's Messages API, also as Vertex and Bedrock serve it."""

from typing import Any

from traces.formats import parts
from traces.formats.anthropic_content import read_content, read_tools
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.endpoints import path_of
from traces.formats.errors import fail
from traces.formats.framing import Events, read_events
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Message, Prompt, Tokens
from traces.formats.server_notes import describe_edits
from traces.formats.values import (
    Object,
    as_count,
    as_object,
    as_text,
    as_word,
    objects,
    parsed,
    positive_counts,
    reported,
    sum_counts,
)

_TRUNCATED = ("max_tokens", "model_context_window_exceeded")
# A `refusal` is the provider's classifier stopping the answer, not the model declining in words.
_STOPPED = (*_TRUNCATED, "refusal", "server_timeout", "schema_enforcement_failed")
# Each kind of delta, and the field that it adds to.
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
    "compaction_delta": "content",
}


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    if not body.has("messages") or not body.has("model", "max_tokens", "anthropic_version"):
        return None
    system = body.take("system")
    prompt = Prompt(
        model=as_word(body.take("model")) or model_in(url),
        messages=body.take_list("messages"),
        tools=body.take_list("tools"),
        system=[read_message({"role": "system", "content": system})] if system else [],
        stream=body.take("stream") is True or path_of(url).endswith("-stream"),
        parameters=body.rest(),
    )
    prompt.previous_response_id = as_word(
        as_object(prompt.parameters.get("thread")).get("previous_message_id")
    )
    return prompt


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    content = entry.get("content")
    return parts.message(entry.get("role"), read_content(content), parts.has_cache_marker(*objects(content)))


def read_answer(body: bytes, content_type: str) -> Answer:
    return answer_from(read_events(body, content_type))


def answer_from(events: Events) -> Answer:
    answer = events.start_answer()
    if events.streamed:
        message, ended = _assemble(events, answer)
    else:
        message = events.items[0] if events.items else {}
        ended = "content" in message or "stop_reason" in message
        if message.get("error"):
            fail(answer, message)
        elif not ended:
            answer.unreadable = answer.unreadable or "The response has no content."
    _read_whole(message, answer)
    if ended and answer.status is None:
        answer.truncated = answer.finish_reason in _TRUNCATED
        answer.status = "incomplete" if answer.finish_reason in _STOPPED else "completed"
    return answer


def _assemble(events: Events, answer: Answer) -> tuple[Object, bool]:
    """The message that a stream spells out, and whether its last event arrived."""
    message: Object = {}
    usage: Object = {}
    blocks: dict[int | None, tuple[Object, dict[str, list[str]]]] = {}
    ended, last_index = False, object()
    pieces: dict[str, list[str]] = {}
    for position, event in enumerate(events.items):
        kind = event.get("type")
        if kind == "content_block_delta":
            if event.get("index") != last_index:
                last_index = event.get("index")
                pieces = blocks.setdefault(as_count(last_index), ({"type": "text"}, {}))[1]
            if _add_delta(pieces, event.get("delta")) and answer.first_token_offset is None:
                events.note_output(answer, position)
        elif kind == "content_block_start":
            block, last_index = as_object(event.get("content_block")), object()
            blocks[as_count(event.get("index"))] = block, {}
            if block.get("name") or block.get("text"):
                events.note_output(answer, position)
        elif kind in ("message_start", "message_delta"):
            update = reported(event) | reported(event.get("message") or event.get("delta"))
            usage |= reported(update.get("usage"))
            message |= update
        elif kind == "error" or event.get("error"):
            fail(answer, event)
        else:
            ended = ended or kind == "message_stop"
    content = [*objects(message.get("content")), *(_finished(*block) for block in blocks.values())]
    return message | {"usage": usage, "content": content}, ended


def _add_delta(pieces: dict[str, list[str]], delta: Any) -> bool:
    try:
        name = _DELTA_FIELDS[delta["type"]]
        piece = delta[name]
    except (KeyError, TypeError):
        return False
    if not piece or type(piece) is not str:
        return False
    if name in pieces:
        pieces[name].append(piece)
    else:
        pieces[name] = [piece]
    return True


def _finished(block: Object, pieces: dict[str, list[str]]) -> Object:
    block = block | {name: as_text(block.get(name)) + "".join(texts) for name, texts in pieces.items()}
    if "content" in pieces:  # a compaction's delta replaces the summary instead of adding to it
        block["content"] = pieces["content"][-1]
    if "partial_json" in pieces:
        block["input"] = parsed(block.pop("partial_json"))
    return block


def _read_whole(message: Object, answer: Answer) -> None:
    usage = as_object(message.get("usage"))
    answer.id, answer.model = as_word(message.get("id")), as_word(message.get("model"))
    unfinished = objects(message.get("incomplete_content"))
    answer.parts = parts.joined(read_content(message.get("content")) + read_content(unfinished))
    answer.finish_reason = as_word(message.get("stop_reason"))
    answer.tokens = _tokens(usage)
    answer.service_tier = "fast" if usage.get("speed") == "fast" else as_word(usage.get("service_tier"))
    answer.compactions = sum(part.kind == "compaction" for part in answer.parts)
    edits = as_object(message.get("context_management")).get("applied_edits")
    answer.server_edits = describe_edits(edits) + describe_edits(message.get("input_transformations"))
    miss = as_object(message.get("diagnostics")).get("cache_miss_reason")
    answer.cache_miss_reason = as_word(miss) or as_word(as_object(miss).get("type"))


def _tokens(usage: Object) -> Tokens | None:
    # Compaction is billed, but left out of the top-level counts.
    steps = objects(usage.get("iterations"))
    billed = [usage, *(step for step in steps if step.get("type") == "compaction")]
    advice = (step | {"iterations": None} for step in steps if step.get("type") == "advisor_message")

    def total(name: str) -> int | None:
        return sum_counts(*[step.get(name) for step in billed])

    long_writes = [as_object(step.get("cache_creation")).get("ephemeral_1h_input_tokens") for step in billed]
    tokens = Tokens(
        input_includes_cache=False,
        input=total("input_tokens"),
        output=total("output_tokens"),
        cached_tokens=total("cache_read_input_tokens"),
        cache_write_tokens=total("cache_creation_input_tokens"),
        reasoning_tokens=as_count(as_object(usage.get("output_tokens_details")).get("thinking_tokens")),
        billable=positive_counts(
            cache_write_1h_tokens=sum_counts(*long_writes),
            web_searches=as_object(usage.get("server_tool_use")).get("web_search_requests"),
        ),
        region="us" if usage.get("inference_geo") == "us" else None,
        advisors=[(as_text(step.get("model")), used) for step in advice if (used := _tokens(step))],
    )
    return None if tokens.input is None and tokens.output is None else tokens


FORMAT = Format(
    "anthropic", (("messages",), ("tools",), ("system",)), read_prompt, read_message, read_tools, read_answer
)
