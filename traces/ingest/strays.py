"""Tools that were timed outside any run. Each belongs in the run of the call that asked for it."""

from msgspec.structs import replace

from traces.ingest import handoffs
from traces.ingest.log import tools
from traces.ingest.loops import Placed
from traces.ingest.shelves import Shelf
from traces.runs.inferred import without_duplicates
from traces.runs.records import SpanRecord
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.spans import back_to, read_spans

# Those whose asker was not known when they ended, by name.
_waiting: Shelf[SpanRecord] = Shelf()


def join_asker(batch: Batch, tool: SpanRecord, after_call_id: str | None) -> bool:
    """Store the tool in the implicit run that asked for it. If none is known, it waits for `adopt`."""
    asked = handoffs.asker_of(batch, tool, after_call_id)
    if asked is None:
        _waiting.put(batch, tool.name, tool)
        return False
    _move(batch, [*read_spans(batch, "trace_id", [tool.trace_id]), tool], asked.trace_id, None)
    return True


def adopt(batch: Batch, placed: Placed) -> None:
    """Take in the waiting tools that ran between a call and the round before, and that it has results for."""
    call, asked, guesses = placed
    if asked is None or not any(_match(batch, guess, call) for guess in guesses):
        return
    stored = back_to(batch, call.trace_id, lambda _: asked.started_at)
    spans = sorted([*stored, *guesses], key=lambda span: span.started_at)
    untimed = {span.span_id for span in without_duplicates(spans)}
    for guess in guesses:
        if guess.span_id in untimed and (tool := _match(batch, guess, call)):
            _waiting.drop(batch, tool.name, tool)
            _move(batch, read_spans(batch, "trace_id", [tool.trace_id]), call.trace_id, call.parent_id)
            if "callId" not in tool.attributes:  # One with an id was logged when it ended.
                tools.log_execution(batch, tool, asked.span_id)


def _match(batch: Batch, guess: SpanRecord, call: SpanRecord) -> SpanRecord | None:
    call_id, found = guess.attributes.get("callId"), None
    for tool in reversed(_waiting.look(batch, guess.name)):
        if tool.ended_at < guess.attributes["askedAt"]:
            break
        if (
            guess.attributes["askedAt"] <= tool.started_at <= guess.ended_at
            and tool.request_id in (None, call.request_id)
            and tool.attributes.get("callId", call_id) == call_id
        ):
            found = tool
    return found


def _move(batch: Batch, spans: list[SpanRecord], trace_id: str, parent_id: str | None) -> None:
    runs = batch.collector(Runs)
    if spans:
        runs.remove(spans[0].trace_id)
    for span in spans:
        moved = replace(span, trace_id=trace_id, parent_id=span.parent_id or parent_id, is_root=False)
        runs.add(moved, finishes=parent_id is None)
