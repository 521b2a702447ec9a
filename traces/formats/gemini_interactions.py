"""Gemini's Interactions API: creating, fetching and cancelling."""

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.framing import Events, read_events
from traces.formats.gemini_usage import billed_searches, count_tokens, modality_counts
from traces.formats.interactions_steps import read_message, read_step, read_tools
from traces.formats.neutral import Answer, Prompt
from traces.formats.values import (
    Object,
    as_count,
    as_object,
    as_text,
    as_word,
    objects,
    parsed,
    reported,
    sum_counts,
)
from traces.shapes import Status

_PENDING = ("queued", "in_progress")
_TRUNCATED = ("incomplete", "budget_exceeded", "requires_continuation")
_STATUSES: dict[str | None, Status] = {"cancelled": "cancelled"}
_INPUTS = ("system_input", "user_input", "function_result")
_CONTENT = ("text", "image", "audio", "video", "document")


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    if not body.has("model", "agent") or not body.has("input", "previous_interaction_id"):
        return None
    return Prompt(
        model=as_word(body.take("model", "agent")),
        messages=body.take_list("input"),
        tools=body.take_list("tools"),
        system=parts.system(parts.prose(body.take("system_instruction"))),
        stream=body.take("stream") is True,
        previous_response_id=as_word(body.take("previous_interaction_id")),
        server_state=as_word(body.take("cached_content")),
        parameters=body.rest(),
    )


def read_answer(body: bytes, content_type: str) -> Answer:
    events = read_events(body, content_type)
    answer = events.start_answer()
    if events.streamed:
        interaction, ended = _assemble(events, answer)
    else:
        interaction = events.items[0] if events.items else {}
        ended = "status" in interaction or "error" in interaction
        if not ended:
            answer.unreadable = answer.unreadable or "The response has no status."
    steps = objects(interaction.get("steps") or interaction.get("outputs"))
    if steps and steps[0].get("type") in _INPUTS:  # A fetched interaction starts with its input.
        steps = steps[max(at for at, step in enumerate(steps) if step.get("type") in _INPUTS) + 1 :]
    answer.id = as_word(interaction.get("id"))
    answer.model = as_word(interaction.get("model")) or as_word(interaction.get("agent"))
    answer.parts = parts.mark_hosted([part for step in steps for part in parts.joined(read_step(step))])
    answer.service_tier = as_word(interaction.get("service_tier"))
    _read_usage(as_object(interaction.get("usage")), answer)
    if ended and answer.status is None:
        _conclude(interaction, answer)
    return answer


def _assemble(events: Events, answer: Answer) -> tuple[Object, bool]:
    """The interaction as a stream leaves it, and whether its last event arrived."""
    interaction: Object = {}
    steps: dict[int | None, tuple[Object, list[Object]]] = {}
    ended = False
    for position, event in enumerate(events.items):
        kind = as_text(event.get("event_type"))
        if kind.endswith(".delta"):
            delta = as_object(event.get("delta"))
            steps.setdefault(as_count(event.get("index")), ({"type": "model_output"}, []))[1].append(delta)
            if delta.get("type") != "thought_signature":
                events.note_output(answer, position)
            if usage := as_object(event.get("metadata")).get("total_usage"):
                interaction["usage"] = usage
        elif kind == "step.start":
            steps[as_count(event.get("index"))] = as_object(event.get("step")), []
        elif event.get("error"):
            fail(answer, event["error"])
        else:
            own = {"usage": event.get("usage"), "status": event.get("status")}
            interaction |= reported(own) | reported(event.get("interaction"))
            ended = ended or kind in ("interaction.completed", "interaction.complete")
    if steps:
        interaction["steps"] = [_finished(*step) for step in steps.values()]
    return interaction, ended or interaction.get("status") in ("failed", "cancelled")


def _finished(step: Object, deltas: list[Object]) -> Object:
    content, summary, arguments = objects(step.get("content")), objects(step.get("summary")), []
    for delta in deltas:
        kind = delta.get("type")
        if kind in _CONTENT:
            content.append(delta)
        elif kind == "thought_summary":
            summary += objects(delta.get("content"))
        elif kind == "arguments_delta":
            arguments.append(as_text(delta.get("arguments")))
        elif as_text(kind).endswith(("_call", "_result")):
            step |= delta
    if any(arguments):
        step["arguments"] = parsed("".join(arguments))
    return step | {"content": content, "summary": summary}


def _read_usage(usage: Object, answer: Answer) -> None:
    answer.tokens = count_tokens(
        prompt=usage.get("total_input_tokens"),
        tool_prompt=usage.get("total_tool_use_tokens"),
        answer=usage.get("total_output_tokens"),
        thoughts=usage.get("total_thought_tokens"),
        cached=usage.get("total_cached_tokens"),
    )
    if answer.tokens:
        tools = objects(usage.get("grounding_tool_count"))
        queries = sum_counts(*[tool.get("count") for tool in tools if tool.get("type") == "google_search"])
        answer.tokens.billable = billed_searches(answer.model, queries or 0) | modality_counts(
            prompt=usage.get("input_tokens_by_modality"),
            cached=usage.get("cached_tokens_by_modality"),
            answer=usage.get("output_tokens_by_modality"),
        )


def _conclude(interaction: Object, answer: Answer) -> None:
    status = answer.finish_reason = as_word(interaction.get("status"))
    if status == "failed" or interaction.get("error"):
        of_steps = [step["error"] for step in objects(interaction.get("steps")) if step.get("error")]
        said = interaction.get("error") or interaction.get("errors") or of_steps
        fail(answer, said or "The provider reports that the interaction failed.")
        return
    answer.pending, answer.truncated = status in _PENDING, status in _TRUNCATED
    answer.status = "incomplete" if answer.pending or answer.truncated else _STATUSES.get(status, "completed")


FORMAT = Format(
    "gemini-interactions",
    (("input",), ("tools",), ("system_instruction",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
