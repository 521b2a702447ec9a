"""Amazon Bedrock's Converse and ConverseStream."""

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.converse_content import read_content, read_message, read_tools
from traces.formats.endpoints import path_of
from traces.formats.errors import fail
from traces.formats.finishing import conclude
from traces.formats.framing import Events, read_events
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Prompt, Tokens
from traces.formats.values import (
    Object,
    as_count,
    as_object,
    as_text,
    as_word,
    first_count,
    objects,
    parsed,
    positive_counts,
    sum_counts,
)


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    if not body.has("messages", "promptVariables"):
        return None
    tool_config = Body(body.take_raw("toolConfig") or b"{}")
    system = read_message({"role": "system", "content": body.take("system")})
    prompt = Prompt(
        model=model_in(url),
        messages=body.take_list("messages"),
        tools=tool_config.take_list("tools"),
        system=parts.system(system.parts, system.cache_marker),
        stream=path_of(url).endswith("-stream"),
        parameters=body.rest(),
    )
    if tool_choice := tool_config.rest():
        prompt.parameters["toolConfig"] = tool_choice
    return prompt


def read_answer(body: bytes, content_type: str) -> Answer:
    return answer_from(read_events(body, content_type))


def answer_from(events: Events) -> Answer:
    answer = events.start_answer()
    if events.streamed:
        response, content = _assemble(events, answer)
    else:
        response = events.items[0] if events.items else {}
        content = objects(as_object(as_object(response.get("output")).get("message")).get("content"))
    answer.parts = parts.joined(read_content(content))
    answer.finish_reason = as_word(response.get("stopReason"))
    answer.tokens = _tokens(as_object(response.get("usage")))
    is_optimized = as_object(response.get("performanceConfig")).get("latency") == "optimized"
    tier = as_word(as_object(response.get("serviceTier")).get("type"))
    answer.service_tier = "optimized" if is_optimized else tier
    router = as_object(as_object(response.get("trace")).get("promptRouter"))
    answer.model = as_word(router.get("invokedModelId"))
    if answer.status is None and ("stopReason" in response or "output" in response):
        conclude(answer)
    elif not events.streamed:
        answer.unreadable = answer.unreadable or "The response has no output."
    return answer


def _assemble(events: Events, answer: Answer) -> tuple[Object, list[Object]]:
    """A stream's closing fields, and its content blocks."""
    response: Object = {}
    blocks: dict[tuple[int | None, str], list[Object]] = {}  # Thinking and text may share an index.
    for position, event in enumerate(events.items):
        if update := as_object(event.get("contentBlockDelta") or event.get("contentBlockStart")):
            piece = as_object(update.get("delta") or update.get("start"))
            index = as_count(update.get("contentBlockIndex"))
            blocks.setdefault((index, next(iter(piece), "")), []).append(piece)
            if answer.first_token_offset is None and any(piece.values()):
                events.note_output(answer, position)
        elif event.get("error"):
            fail(answer, event)
        else:
            response |= as_object(event.get("messageStop") or event.get("metadata"))
    return response, [_finished(pieces) for pieces in blocks.values()]


def _finished(pieces: list[Object]) -> Object:
    def members(kind: str) -> list[Object]:
        return [member for piece in pieces if kind in piece for member in objects(piece[kind])]

    def text_of(holders: list[Object], name: str) -> str:
        return "".join([as_text(holder.get(name)) for holder in holders])

    if uses := members("toolUse"):
        return {"toolUse": uses[0] | {"input": parsed(text_of(uses, "input") or "{}")}}
    if results := members("toolResult"):
        return {"toolResult": results[0] | {"content": results[1:]}}
    if images := members("image"):
        # Each piece is padded, so only an image that came in one can be shown.
        sources = [image["source"] for image in images if "source" in image]
        return {"image": images[0] | {"source": sources[0] if len(sources) == 1 else None}}
    if thoughts := members("reasoningContent"):
        hidden = [thought for thought in thoughts if "redactedContent" in thought]
        return {
            "reasoningContent": hidden[0]
            if hidden
            else {"reasoningText": {"text": text_of(thoughts, "text")}}
        }
    return {"text": text_of(pieces, "text")}


def _tokens(usage: Object) -> Tokens | None:
    if not usage:
        return None
    long_writes = [
        entry.get("inputTokens") for entry in objects(usage.get("cacheDetails")) if entry.get("ttl") == "1h"
    ]
    return Tokens(
        input_includes_cache=False,
        input=as_count(usage.get("inputTokens")),
        output=as_count(usage.get("outputTokens")),
        cached_tokens=first_count(usage.get("cacheReadInputTokens"), usage.get("cacheReadInputTokenCount")),
        cache_write_tokens=first_count(
            usage.get("cacheWriteInputTokens"), usage.get("cacheWriteInputTokenCount")
        ),
        billable=positive_counts(cache_write_1h_tokens=sum_counts(*long_writes)),
    )


FORMAT = Format(
    "bedrock-converse",
    (("messages",), ("toolConfig", "tools"), ("system",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
