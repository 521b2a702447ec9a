"""Finds the run that a call belongs to, and the tools that ran between it and the call before."""

from typing import NamedTuple

from msgspec.structs import replace

from traces.context import new_id
from traces.formats.neutral import Part
from traces.ingest import decisions, handoffs
from traces.ingest.call import Call
from traces.ingest.handoffs import Asked
from traces.ingest.tool_calls import pair, tool_name
from traces.runs.records import SpanRecord, safe_error
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.transcript.history import History

MAX_NAMED_TOOLS = 3


class Placed(NamedTuple):
    span: SpanRecord
    previous: Asked | None  # the round before, in a tool loop
    tools: list[SpanRecord]  # inferred


def place(batch: Batch, call: Call) -> Placed:
    """Find the call's run: the explicit one around it, the loop that it continues, or its own."""
    found = handoffs.claim(batch, call)
    previous = found.asked if found else None
    round = previous.round + 1 if previous else 1
    span = replace(
        call.span,
        trace_id=call.span.trace_id or (previous.trace_id if previous else new_id(16)),
        name=name_of(call, round),
        attributes=call.span.attributes | {"round": round},
    )
    tools = (
        _infer_tools(batch, found.asked, found.results, span, call.history)
        if found and not found.answered
        else []
    )
    return Placed(span, previous, tools)


def store(batch: Batch, call: Call, placed: Placed) -> None:
    (span, previous, tools), explicit = placed, call.span.parent_id is not None
    runs = batch.collector(Runs)
    runs.add(span, finishes=not explicit, starts=not (explicit or previous))
    for tool in tools:
        runs.add(tool)
    decisions.adopt_compactions(batch, span, call.after_call_id)
    hand_off(batch, call, span)


def hand_off(batch: Batch, call: Call, span: SpanRecord) -> None:
    handoffs.leave(batch, call, span, [(part.id, tool_name(part)) for part in call.tool_calls])


def name_of(call: Call, round: int) -> str:
    if "embed" in call.format:
        return "Embeddings"
    return round_name(round, call.tool_calls, call.span.status, truncated=call.answer.truncated)


def round_name(round: int, tool_calls: list[Part], status: str, *, truncated: bool) -> str:
    names = list(dict.fromkeys(map(tool_name, tool_calls)))
    if len(names) > MAX_NAMED_TOOLS:
        names[MAX_NAMED_TOOLS:] = [f"{len(names) - MAX_NAMED_TOOLS} more"]
    if names:
        return f"Round {round} → {', '.join(names)}"
    endings = {"completed": "answer", "incomplete": "unfinished answer"}
    result = "cut-off answer" if truncated else endings.get(status, f"{status} call")
    return f"Round {round} → {result}" if round > 1 else result.capitalize()


def _infer_tools(
    batch: Batch, previous: Asked, results: list[Part], call: SpanRecord, history: History
) -> list[SpanRecord]:
    """A span for each tool that was answered. Only the gap between the two calls is known, so each fills it."""
    tools = []
    answers = [part for part in results if part.kind == "tool_result"]
    for position, result in pair(previous.tools, answers, history.reply_parts()):
        call_id, name = previous.tools[position]
        consent = decisions.take_consent(batch, call_id or result.id, call, previous)
        refused = consent in ("denied", "cancelled")
        known = {"callId": call_id or result.id, "consent": consent}
        tool = SpanRecord(
            *(call.trace_id, new_id(), name, "tool", "cancelled" if refused else "completed"),
            *(min(previous.ended_at, call.started_at), call.started_at),
            parent_id=call.parent_id,
            attributes={"inferred": True, "askedAt": previous.started_at}
            | {k: v for k, v in known.items() if v},
        )
        if result.is_error and not refused:
            tool.status, tool.error = (
                "failed",
                safe_error("ToolError", "The app marked the result as an error."),
            )
        tools.append(tool)
    return tools
