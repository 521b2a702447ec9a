"""What is said of a call, a turn and a tool without opening any body."""

import time
from typing import Any

import msgspec

from traces.runs.usage import usage_json
from traces.times import iso
from traces.transcript.events import Change
from traces.transcript.head import Head
from traces.transcript.log import Call, Log, ToolUse
from traces.transcript.showing import Json, compact

IDLE_AFTER_S = 3600

_REFUSED = ("denied", "cancelled")


def brief_card(log: Log, call: Call) -> Json:
    """Enough for a row in a list of all the calls."""
    request, answer = call.request, call.answer
    return compact(
        spanId=request.call,
        position=call.position,
        turn=request.turn,
        round=request.round,
        inLoop=log.rounds[request.turn] > 1,
        modelTraceId=call.trace,
        model=request.model or (answer and answer.model),
        status=answer and answer.status,
        changes=[change_badge(change) for change in request.changes],
        findings=answer.findings if answer else [],
        failedTools=[*map(_tool_status, call.tools)].count("failed") or None,
    )


def call_card(log: Log, call: Call) -> Json:
    request, answer = call.request, call.answer
    sections, tools, messages = request.counts
    base_changes = request.base_changes
    card = brief_card(log, call) | compact(
        traceId=request.run,
        requestId=request.request_id,
        format=request.format,
        source="reported" if request.reported else "wire",
        callSite=request.call_site,
        startedAt=None if call.started_at is None else iso(call.started_at),
        counts={"sections": sections, "tools": tools, "messages": messages},
        previous=call.previous and call.previous.request.call,
        continues=request.base,
        threadChanges=None if base_changes is None else [change_badge(change) for change in base_changes],
    )
    if answer is None:
        return card
    return card | compact(
        duration=answer.duration,
        answeredBy=answer.model,
        provider=answer.provider,
        retries=answer.retries,
        timeToFirstToken=answer.time_to_first_token,
        error=answer.error and msgspec.to_builtins(answer.error),
        **usage_json(answer.usage),
    )


def waiting(head: Head, turn: int | None, heard_at: float | None) -> Json:
    """What an open turn lacks. It is `idle` once nothing has come for so long that the app has likely moved on."""
    lacks = head.waiting_for(turn)
    return compact(waitingFor=lacks, idle=bool(lacks) and time.time() - (heard_at or 0) > IDLE_AFTER_S)


def change_badge(change: Change) -> Json:
    return compact(
        kind=change.kind,
        name=change.name,
        index=change.index,
        earlierIndex=change.earlier_index,
        count=change.count,
    )


def tool_card(use: ToolUse) -> Json:
    ran: Any = use.ran
    return compact(
        id=use.called.id,
        name=use.called.name,
        status=_tool_status(use),
        consent=use.consents[-1] if use.consents else None,
        origin=ran and ran.origin,
        duration=ran and ran.duration,
        toolSpanId=ran and ran.span,
        error=ran and ran.error and msgspec.to_builtins(ran.error),
    )


def _tool_status(use: ToolUse) -> str:
    """A denial is not a failure, even when its result is marked as an error."""
    consent = use.consents[-1] if use.consents else None
    if consent in _REFUSED:
        return consent
    if use.result and use.result.is_error:
        return "failed"
    if use.ran:
        return use.ran.status
    if not (use.result or use.is_followed):
        return "unknown"
    return "completed" if use.result else "awaiting-consent" if consent == "requested" else "unanswered"
