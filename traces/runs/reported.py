"""A call may be reported by several layers, and be seen on the wire too. It counts once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from traces.runs.records import SpanRecord
from traces.runs.usage import Usage

PLAIN = "span"  # the type of a reported span that has nothing to do with AI
COPY = "copy"  # the type of a reported call that is counted elsewhere: its attribute `sameCallAs` says where

CLOCK_SKEW_S = 5.0
SLACK_S = 0.25  # between the times of one call on two clocks, when there is no id to go by
_MAX_STEPS = 50


def is_same_call(seen: SpanRecord, reported: SpanRecord) -> bool:
    """Of two calls with one response id. Mocks and local servers reuse ids, so the id alone proves nothing."""
    if _overlap(seen, reported) > -CLOCK_SKEW_S or not (seen.usage and reported.usage):
        return True
    return _same_counts(seen.usage, reported.usage)


def seems_same_call(seen: SpanRecord, reported: SpanRecord) -> bool:
    """Of a report with no response id: it has the model and the token counts of the call, and encloses it."""
    margins = seen.started_at - reported.started_at, reported.ended_at - seen.ended_at
    if _overlap(seen, reported) <= 0 or min(margins) < -SLACK_S or not _models(seen) & _models(reported):
        return False
    if reported.usage is None:
        return max(margins) < SLACK_S
    return seen.usage is not None and _same_counts(seen.usage, reported.usage)


def _models(call: SpanRecord) -> set[str]:
    return {name for name in (call.model, call.attributes.get("requestedModel")) if name}


def _same_counts(first: Usage, second: Usage) -> bool:
    figures = (first.output, second.output), (first.whole_prompt, second.whole_prompt)
    return all(None in pair or pair[0] == pair[1] for pair in figures)


def as_copy(span: SpanRecord, original_id: str) -> SpanRecord:
    attributes = {name: value for name, value in span.attributes.items() if name != "responseId"}
    return replace(span, type=COPY, usage=None, attributes=attributes | {"sameCallAs": original_id})


def concerns_ai(spans: Sequence[SpanRecord]) -> bool:
    """Whether these spans would tell the AI tab anything that it doesn't know."""
    if any(span.type == COPY for span in spans):
        spans = counted_once(spans)
    return any(span.type not in (PLAIN, COPY) for span in spans)


def counted_once(spans: Sequence[SpanRecord]) -> list[SpanRecord]:
    """The same spans, with each reported call but one of a kind made a copy."""
    by_id = {span.span_id: span for span in spans}
    calls = [span for span in spans if span.type in ("model", COPY) and span.attributes.get("reported")]
    for call in calls:
        above = by_id.get(call.parent_id or "")
        if above and above.type == COPY and call.type != COPY and "responseId" not in call.attributes:
            by_id[call.span_id] = as_copy(call, above.attributes["sameCallAs"])
    for call in calls:
        if call.type == COPY:
            _defer_to_wire(by_id, call)
    for call in sorted(calls, key=lambda call: -call.started_at):  # A wrapper has its last try's answer.
        _absorb_wrappers(by_id, call.span_id)
    _absorb_siblings(by_id, [by_id[call.span_id] for call in calls])
    return list(by_id.values())


def original_of(by_id: dict[str, SpanRecord], span_id: str) -> str:
    """The id of the span that counts for this one, which is its own unless it is a copy."""
    for _ in range(_MAX_STEPS):
        if span_id not in by_id or by_id[span_id].type != COPY:
            break
        span_id = by_id[span_id].attributes["sameCallAs"]
    return span_id


def stand_in_root(spans: Sequence[SpanRecord]) -> SpanRecord | None:
    """The one span that holds all the others, when its own parent is in a process that reports elsewhere."""
    ids = {span.span_id for span in spans}
    tops = [span for span in spans if span.parent_id not in ids]
    return tops[0] if len(tops) == 1 and tops[0].type not in ("model", "tool", COPY) else None


def _layers_around(by_id: dict[str, SpanRecord], call: SpanRecord) -> Iterator[SpanRecord]:
    """The model spans that enclose a call with no tool or agent between, innermost first."""
    for above in _ancestors(by_id, call):
        if above.type in ("tool", "agent"):
            return
        if above.type in ("model", COPY):
            yield above


def _ancestors(by_id: dict[str, SpanRecord], span: SpanRecord) -> Iterator[SpanRecord]:
    start = span.span_id
    for _ in range(_MAX_STEPS):  # Parents may form a circle.
        if span.parent_id not in by_id or span.parent_id == start:
            return
        span = by_id[span.parent_id]
        yield span


def _defer_to_wire(by_id: dict[str, SpanRecord], copy: SpanRecord) -> None:
    """No layer of a call that the wire counted may count it again, nor may a total above it."""
    for layer in _layers_around(by_id, copy):
        if layer.type != COPY:
            by_id[layer.span_id] = as_copy(layer, copy.attributes["sameCallAs"])
    for above in _ancestors(by_id, copy):
        if above.usage and above.type != "model":
            by_id[above.span_id] = replace(above, usage=None)


def _absorb_wrappers(by_id: dict[str, SpanRecord], span_id: str) -> None:
    """The innermost layer is the call. Those around it keep their figures, which count as a parent's do."""
    call = by_id[span_id]
    for layer in _layers_around(by_id, call) if call.type == "model" else ():
        if layer.type == "model":
            by_id[layer.span_id] = replace(as_copy(layer, span_id), usage=layer.usage)
            if "finishReason" in layer.attributes.keys() - by_id[span_id].attributes.keys():
                by_id[span_id] = _ending_like(by_id[span_id], layer)


def _ending_like(call: SpanRecord, layer: SpanRecord) -> SpanRecord:
    """An SDK's span may leave out why the answer ended, which the framework's span around it says."""
    ending = {
        name: layer.attributes[name] for name in ("finishReason", "truncated") if name in layer.attributes
    }
    status = "incomplete" if (call.status, layer.status) == ("completed", "incomplete") else call.status
    return replace(call, status=status, attributes=call.attributes | ending)


def _absorb_siblings(by_id: dict[str, SpanRecord], calls: list[SpanRecord]) -> None:
    """Two libraries that don't share a context report one call side by side."""
    by_response: dict[tuple[str, str | None], list[SpanRecord]] = defaultdict(list)
    for call in calls:
        if call.type == "model" and "responseId" in call.attributes:
            by_response[call.attributes["responseId"], call.model].append(call)
    for alike in by_response.values():
        kept = max(alike, key=lambda call: call.usage is not None)
        for call in alike:
            if call is not kept and _overlap(call, kept) > 0:
                by_id[call.span_id] = as_copy(call, kept.span_id)


def _overlap(first: SpanRecord, second: SpanRecord) -> float:
    return min(first.ended_at, second.ended_at) - max(first.started_at, second.started_at)
