"""Anthropic's Messages API, also as Vertex and Bedrock serve it."""

from typing import Any

from traces.formats import parts
from traces.formats.anthropic_content import read_content, read_tools, read_unfinished
from traces.formats.base import Format
from traces.formats.bedrock_options import note_intervention
from traces.formats.body import Body
from traces.formats.endpoints import path_of
from traces.formats.errors import fail
from traces.formats.finishing import conclude
from traces.formats.framing import Events, read_events
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Message, Part, Prompt, Tokens
from traces.formats.openai_usage import reported_cost
from traces.formats.server_notes import describe_edits, describe_stop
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

_Pieces = dict[str, list[str]]  # what deltas added to a block, by field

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
    found = read_content(content)
    if entry.get("clear_at") == "next_user_message":  # It stays in the history, unseen.
        found.append(Part("cleared_at_the_next_user_message"))
    return parts.message(entry.get("role"), found, parts.has_cache_marker(*objects(content)))


def read_answer(body: bytes, content_type: str) -> Answer:
    events = read_events(body, content_type)
    return note_intervention(answer_from(events), events)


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
        conclude(answer)
        if answer.status == "incomplete":
            answer.server_edits += describe_stop(as_object(message.get("stop_details")).get("explanation"))
    return answer


def _assemble(events: Events, answer: Answer) -> tuple[Object, bool]:
    """The message that a stream spells out, and whether its last event arrived."""
    message: Object = {}
    usage: Object = {}
    blocks: list[tuple[Object, _Pieces]] = []
    open_pieces: dict[int | None, _Pieces] = {}  # Some gateways give every block one index.
    ended, last_index = events.done, object()  # Some gateways end with `[DONE]` instead.
    pieces: _Pieces = {}
    for position, event in enumerate(events.items):
        kind = event.get("type")
        if kind == "content_block_delta":
            if event.get("index") != last_index:
                last_index = event.get("index")
                if as_count(last_index) not in open_pieces:
                    blocks.append(({"type": "text"}, open_pieces.setdefault(as_count(last_index), {})))
                pieces = open_pieces[as_count(last_index)]
            if _add_delta(pieces, event.get("delta")) and answer.first_token_offset is None:
                events.note_output(answer, position)
        elif kind == "content_block_start":
            block, last_index = _start_block(event, message, blocks, open_pieces), object()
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
    content = [*objects(message.get("content")), *(_finished(*block) for block in blocks)]
    return message | {"usage": usage, "content": content}, ended


def _start_block(
    event: Object,
    message: Object,
    blocks: list[tuple[Object, _Pieces]],
    open_pieces: dict[int | None, _Pieces],
) -> Object:
    block, index = as_object(event.get("content_block")), as_count(event.get("index"))
    if block.get("type") == "fallback":
        message["model"] = as_object(block.get("to")).get("model") or message.get("model")
        if index in open_pieces:  # It takes the place of a block that was left unfinished.
            blocks.pop()
    open_pieces[index] = {}
    blocks.append((block, open_pieces[index]))
    return block


def _add_delta(pieces: _Pieces, delta: Any) -> bool:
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


def _finished(block: Object, pieces: _Pieces) -> Object:
    block = block | {name: as_text(block.get(name)) + "".join(texts) for name, texts in pieces.items()}
    if "content" in pieces:  # a compaction's delta replaces the summary instead of adding to it
        block["content"] = pieces["content"][-1]
    if "partial_json" in pieces:
        block["input"] = parsed(block.pop("partial_json"))
    return block


def _read_whole(message: Object, answer: Answer) -> None:
    usage = as_object(message.get("usage"))
    answer.id, answer.model = as_word(message.get("id")), as_word(message.get("model"))
    answer.parts = parts.joined(
        read_content(message.get("content")) + read_unfinished(message.get("incomplete_content"))
    )
    answer.finish_reason = as_word(message.get("stop_reason"))
    answer.tokens = _tokens(usage)
    answer.reported_cost = reported_cost(usage)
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
            declined_attempts=_declined_attempts(steps),
        ),
        region="us" if usage.get("inference_geo") == "us" else None,
        advisors=[(as_text(step.get("model")), used) for step in advice if (used := _tokens(step))],
    )
    return None if tokens.input is None and tokens.output is None else tokens


def _declined_attempts(steps: list[Object]) -> int:
    """The models that began an answer before a fallback took over. The counts are the last model's alone."""
    spoke = [(step.get("type"), as_word(step.get("model"))) for step in steps if step.get("output_tokens")]
    served = {model for kind, model in spoke if kind == "fallback_message"}
    return len({model for kind, model in spoke if kind == "message"} - served) if served else 0


FORMAT = Format(
    "anthropic", (("messages",), ("tools",), ("system",)), read_prompt, read_message, read_tools, read_answer
)
