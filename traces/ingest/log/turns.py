"""Ends each turn exactly once.

A finished answer ends its turn. A turn that waits for tools stays open, and so does one whose call went wrong
inside a run, since the app may try again. The run's end, or the next turn, then ends it.

The end of a request or job is weaker evidence, since the next request may bring the tools' results. It ends a turn
only if it went wrong itself, or if no result is expected.
"""

from typing import NamedTuple

from traces.ingest.shelves import Shelf
from traces.runs.records import SpanRecord
from traces.shapes import Status
from traces.store.batch import Batch
from traces.store.log.writes import Conversations
from traces.transcript.events import TurnEnded
from traces.transcript.head import Head


class _Waiting(NamedTuple):
    conversation: str
    call: str  # the turn's latest round
    otherwise: Status | None  # how the turn ends if the work around it completes with no further round


_waiting: Shelf[_Waiting] = Shelf()  # by run, request or job
open_in_run: Shelf[str] = Shelf()  # conversations, by run
_ended_runs: Shelf[Status] = Shelf()


def end(batch: Batch, head: Head, number: int, status: Status, at: float) -> None:
    turn = head.turns[number]
    batch.collector(Conversations).append(head, turn.trace, at, TurnEnded(number, status, turn.rounds))


def after_answer(batch: Batch, head: Head, span: SpanRecord, *, is_forced: bool) -> None:
    """`is_forced` says that the request named the tool to call, which is how apps ask for structured output."""
    number = head.turn_of(span.span_id)
    if number is None:
        return
    turn = head.turns[number]
    if turn.status == "completed" and not turn.waits:
        end(batch, head, number, "completed", span.ended_at)
    elif span.parent_id and not _ended_runs.look(batch, span.trace_id):
        open_in_run.put(batch, span.trace_id, head.id)
    elif not turn.waits:
        end(batch, head, number, turn.status, span.ended_at)
    elif span.record_id:
        _waiting.put(batch, span.record_id, _Waiting(head.id, turn.call, "completed" if is_forced else None))


def after_consent(batch: Batch, head: Head, call: str, owner: str | None) -> None:
    """`owner` is the run, or else the request or job, in which the decision was made."""
    if owner:
        is_called_off = all(ask.consent == "cancelled" for ask in head.asks if ask.call == call)
        _waiting.put(batch, owner, _Waiting(head.id, call, "cancelled" if is_called_off else None))


def after_work(batch: Batch, owner: str, status: Status, at: float) -> None:
    """A run, request or job has ended."""
    latest = {(waiting.conversation, waiting.call): waiting for waiting in _waiting.take(batch, owner)}
    for conversation, call, otherwise in latest.values():
        head = batch.collector(Conversations).heads([conversation]).get(conversation)
        ending = status if status in ("failed", "cancelled") else otherwise
        if head and ending and (number := head.turn_of(call)) is not None:
            end(batch, head, number, ending, at)


def interrupt(batch: Batch, head: Head, number: int, has_results: bool, at: float) -> None:
    """The next turn has come while this one was open."""
    turn = head.turns[number]
    end(batch, head, number, "incomplete" if turn.waits and not has_results else turn.status, at)


def after_run(batch: Batch, run: SpanRecord) -> None:
    _ended_runs.put(batch, run.trace_id, run.status)
    after_work(batch, run.trace_id, run.status, run.ended_at)
    for head in batch.collector(Conversations).heads(open_in_run.take(batch, run.trace_id)).values():
        for number, turn in list(head.turns.items()):
            # A person's answer to a request for consent, or a background response, comes after the run.
            asks = [ask for ask in head.asks if ask.call == turn.call]
            is_paused = turn.waits and (not asks or any(ask.consent == "requested" for ask in asks))
            if turn.run == run.trace_id and not (is_paused and run.status in ("completed", "incomplete")):
                end(batch, head, number, run.status if turn.waits else turn.status, run.ended_at)
