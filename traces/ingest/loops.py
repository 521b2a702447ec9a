"""Finds the run that a call belongs to, and the tools that ran between it and the call before."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from traces.context import new_id
from traces.formats.jsontext import dumps
from traces.formats.neutral import Part
from traces.ingest import decisions
from traces.masking import mask_text
from traces.runs.records import SpanRecord, safe_error
from traces.snapshot import clip
from traces.store.batch import Batch
from traces.store.models.runs import Handoff
from traces.store.run_writes import Runs
from traces.transcript.history import MAX_REARRANGED, History

if TYPE_CHECKING:
    from traces.ingest.calls import Call

MAX_CANDIDATES = 200
MAX_NAMED_TOOLS = 3


class Asked(msgspec.Struct):
    """A call that asked for tools. It holds their names and ids, not their arguments."""

    trace_id: str
    span_id: str
    in_explicit_run: bool
    round: int
    started_at: float
    ended_at: float
    tools: list[tuple[str | None, str]]


class Placed(NamedTuple):
    span: SpanRecord
    previous: Asked | None  # the round before, in a tool loop
    tools: list[SpanRecord]  # inferred


_decode = msgspec.json.Decoder(Asked).decode


def place(batch: Batch, call: "Call") -> Placed:
    """Find the call's run: the explicit one around it, the loop that it continues, or its own."""
    previous, answered, results = _find_previous(batch, call)
    round = previous.round + 1 if previous else 1
    span = replace(
        call.span,
        trace_id=call.span.trace_id or (previous.trace_id if previous else new_id(16)),
        name=name_of(call, round),
        attributes=call.span.attributes | {"round": round},
    )
    tools = _infer_tools(batch, previous, results, span, call.history) if previous and not answered else []
    return Placed(span, previous, tools)


def store(batch: Batch, call: "Call", placed: Placed) -> None:
    (span, previous, tools), explicit = placed, call.exchange.parent is not None
    runs = batch.collector(Runs)
    runs.add(span, finishes=not explicit, starts=not (explicit or previous))
    for tool in tools:
        runs.add(tool)
    decisions.adopt_compactions(batch, span, call.exchange.after_call_id)
    hand_off(batch, call, span)


def name_of(call: "Call", round: int) -> str:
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


def tool_name(part: Part) -> str:
    return clip(mask_text(part.name or "unnamed tool"), 200)


def hand_off(batch: Batch, call: "Call", span: SpanRecord) -> None:
    """Leave the keys by which the next round will find this one."""
    requests = [part for part in call.answer.parts if part.kind in ("tool_call", "approval_request")]
    if not requests:
        return
    tools = [(part.id, tool_name(part)) for part in call.tool_calls]
    round = span.attributes["round"]
    asked = Asked(
        span.trace_id, span.span_id, bool(span.parent_id), round, span.started_at, span.ended_at, tools
    )
    keys = [call.history.key(call.answer.parts), call.response_id, _server_key(call, requests)]
    if len(tools) > 1:
        keys += [call.history.key([part]) for part in call.tool_calls[:MAX_REARRANGED]]
    for key in dict.fromkeys(filter(None, keys)):
        batch.insert(
            Handoff, key=_scoped(key, span), trace_id=span.trace_id, span_id=span.span_id, data=dumps(asked)
        )


def _server_key(call: "Call", parts: list[Part]) -> str | None:
    state = call.prompt.server_state
    return state and " ".join([state, *sorted(part.id or "" for part in parts)])


def _scoped(key: str, span: SpanRecord) -> str:
    return f"{span.request_id or ''} {key}"[:600]


class _Lead(NamedTuple):
    key: str  # that the round before may have left
    results: list[Part]
    only_last_call: bool = False  # whether it counts only if that round was this thread's or task's last call


def _find_previous(batch: Batch, call: "Call") -> tuple[Asked | None, bool, list[Part]]:
    """The call that asked for this one's results, whether another brought them already, and the results."""
    for lead in _leads(call):
        previous, answered = _claim(batch, call, lead)
        if previous:
            return previous, answered, lead.results
    return None, False, []


def _leads(call: "Call") -> Iterator[_Lead]:
    """The likeliest first."""
    history = call.history
    if results := _results(history.added_parts()):
        keys = (history.continues(), call.prompt.previous_response_id, _server_key(call, results))
        yield from (_Lead(key, results) for key in keys if key)
        yield from (_Lead(key, _results(parts)) for key, parts in history.rearranged())
    elif call.exchange.after_call_id and history.follows_results():
        # Mistral takes no user message after a result, so apps make up an answer to put between the two.
        for key, parts in islice(history.rearranged(), 1):
            yield _Lead(key, _results(parts), only_last_call=True)


def _results(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.kind in ("tool_result", "approval_response")]


def _claim(batch: Batch, call: "Call", lead: _Lead) -> tuple[Asked | None, bool]:
    rows = batch.sql(
        "SELECT answered, data FROM warlock_handoff WHERE key = %s ORDER BY seq DESC LIMIT %s",
        [_scoped(lead.key, call.span), MAX_CANDIDATES],
        reads=[Handoff],
    )
    ids = {result.id for result in lead.results}
    candidates = [
        (asked, bool(answered))
        for answered, data in rows
        if (asked := _decode(data)).started_at <= call.span.started_at
        and (asked.trace_id == call.span.trace_id if call.span.trace_id else not asked.in_explicit_run)
        and (not lead.only_last_call or asked.span_id == call.exchange.after_call_id)
    ]

    def likelihood(candidate: tuple[Asked, bool]) -> tuple[bool, ...]:
        # Identical loops may run side by side, and ids may be missing or reused.
        asked, answered = candidate
        return (
            asked.span_id == call.exchange.after_call_id,
            ids <= {id for id, _ in asked.tools},
            not answered,
        )

    previous, answered = max(candidates, key=likelihood, default=(None, False))
    if previous and not answered:
        batch.sql("UPDATE warlock_handoff SET answered = %s WHERE span_id = %s", [True, previous.span_id])
    return previous, answered


def asked_by(batch: Batch, span_id: str) -> Asked | None:
    rows = batch.select(Handoff, "data", "span_id", [span_id])
    return _decode(rows[0][0]) if rows else None


def _infer_tools(
    batch: Batch, previous: Asked, results: list[Part], call: SpanRecord, history: History
) -> list[SpanRecord]:
    """A span for each tool that was answered. Only the gap between the two calls is known, so each fills it."""
    tools = []
    answers = [part for part in results if part.kind == "tool_result"]
    for position, result in pair(previous.tools, answers, history.reply_parts()):
        call_id, name = previous.tools[position]
        consent = decisions.take_consent(batch, call_id or result.id)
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


def pair(
    asked: list[tuple[str | None, str]], results: list[Part], resent: list[Part]
) -> list[tuple[int, Part]]:
    """Match results to requests: by id, then by name, then in order where the wire has neither.

    Gives each answered request's position, with its result. Those that match none are left in `results`.
    `resent` is the answer as the history has it, which names the tools of an app that rewrites their ids.
    """
    names = {part.id: part.name for part in resent if part.kind == "tool_call" and part.id}
    found: dict[int, Part] = {}
    for rule in ("id", "name", "order"):
        for position, (call_id, name) in enumerate(asked):
            fitting = (i for i, result in enumerate(results) if _fits(rule, call_id, name, result, names))
            if position not in found and (index := next(fitting, None)) is not None:
                found[position] = results.pop(index)
    return sorted(found.items())


def _fits(rule: str, call_id: str | None, name: str, result: Part, names: dict[str, str | None]) -> bool:
    if rule == "id":
        return bool(call_id) and result.id == call_id and result.name in (None, name)
    if rule == "name":
        return (result.name or names.get(result.id or "")) == name
    return not (result.name or (call_id and result.id))
