"""OpenAI's Responses API: creating, fetching, cancelling and compacting."""

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.finishing import LIMITS
from traces.formats.framing import EventReader, Events, read_events
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Prompt
from traces.formats.openai_content import read_content, read_tools
from traces.formats.openai_usage import read_usage
from traces.formats.responses_deltas import Event, streamed_items
from traces.formats.responses_items import COMPACTIONS, read_item, read_message
from traces.formats.server_notes import describe_edits
from traces.formats.values import Object, as_object, as_word, objects, positive_counts
from traces.shapes import Status

_PENDING = ("queued", "in_progress")
_STATUSES: dict[str | None, Status] = {"incomplete": "incomplete", "cancelled": "cancelled"}
_LAST_EVENTS = tuple(f"response.{end}" for end in ("completed", "incomplete", "failed", "cancelled", "done"))
_read_stream = EventReader(Event, whole=read_events)


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    has_input = body.has("input", "prompt", "previous_response_id", "conversation")
    if not (has_input and (body.has("model") or "/openai/" in url or "/v1/responses" in url)):
        return None
    conversation = body.take("conversation")
    return Prompt(
        model=as_word(body.take("model")) or model_in(url),
        messages=body.take_list("input"),
        tools=body.take_list("tools"),
        system=parts.system(read_content(body.take("instructions"))),
        stream=body.take("stream") is True,
        previous_response_id=as_word(body.take("previous_response_id")),
        server_state=as_word(conversation) or as_word(as_object(conversation).get("id")),
        parameters=body.rest(),
    )


def read_answer(body: bytes, content_type: str) -> Answer:
    events = _read_stream(body, content_type)
    answer = events.start_answer()
    if events.streamed:
        response, ended = _assemble(events, answer)
    else:
        response = events.items[0] if events.items else {}
        ended = "output" in response or "status" in response or "error" in response
        if not ended:
            answer.unreadable = answer.unreadable or "The response has no output."
    _read_response(response, answer)
    if ended:
        _conclude(response, answer)
    return answer


def _assemble(events: Events, answer: Answer) -> tuple[Object, bool]:
    """The response as a stream leaves it, and whether its last event arrived."""
    for position, event in enumerate(events.items):
        if event.delta or as_object(event.item).get("name"):
            events.note_output(answer, position)
            break
    response: Object = {}
    ended = False
    for event in [event for event in events.items if event.delta is None]:
        response = as_object(event.response) or response
        if event.type in _LAST_EVENTS:
            ended = True
            if event.type != "response.done" and response.get("status") in (None, *_PENDING):
                response["status"] = event.type.removeprefix("response.")  # Some hosts say it only there.
        if event.type in ("error", "response.error") or event.error:
            bare = {"type": "error", "code": event.code, "message": event.message}
            fail(answer, event.error or response.get("error") or bare)
    # Some hosts leave the output out of the last event.
    if not (ended and response.get("output")):
        response["output"] = streamed_items(events.items)
    return response, ended


def _read_response(response: Object, answer: Answer) -> None:
    items = objects(response.get("output"))
    if response.get("object") == "response.compaction":  # the rest echoes the earlier messages
        items = [item for item in items if item.get("type") in COMPACTIONS]
    answer.id, answer.model = as_word(response.get("id")), as_word(response.get("model"))
    answer.parts = parts.mark_hosted([part for item in items for part in read_item(item)])
    answer.compactions = sum(part.kind == "compaction" for part in answer.parts)
    answer.service_tier = as_word(response.get("service_tier"))
    answer.server_edits = describe_edits(response.get("input_transformations"))
    if response.get("prompt"):
        answer.server_edits.append("The provider added a stored prompt, whose text is not in the request.")
    answer.cache_miss_reason = as_word(as_object(response.get("prompt_cache_diagnostics")).get("reason"))
    read_usage(answer, as_object(response.get("usage")))
    if answer.tokens:
        answer.tokens.billable |= _tool_uses(response, items)


def _tool_uses(response: Object, items: list[Object]) -> dict[str, int]:
    searches = as_object(as_object(response.get("tool_usage")).get("web_search")).get("num_requests")
    if searches is None:  # opening a page, or finding text in it, is free
        actions = [as_object(item.get("action")) for item in items if item.get("type") == "web_search_call"]
        searches = sum(action.get("type", "search") == "search" for action in actions)
    file_searches = sum(item.get("type") == "file_search_call" for item in items)
    return positive_counts(web_searches=searches, storage_searches=file_searches)


def _conclude(response: Object, answer: Answer) -> None:
    status = as_word(response.get("status"))
    answer.finish_reason = as_word(as_object(response.get("incomplete_details")).get("reason")) or status
    answer.truncated = answer.finish_reason in LIMITS
    if response.get("error"):
        fail(answer, response["error"])
    if status == "failed" and answer.error is None:
        fail(answer, "The provider reports that the response failed.")
    elif answer.status is None:
        answer.pending = status in _PENDING
        answer.status = "incomplete" if answer.pending else _STATUSES.get(status, "completed")


FORMAT = Format(
    "openai-responses",
    (("input",), ("tools",), ("instructions",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
