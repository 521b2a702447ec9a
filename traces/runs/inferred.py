"""A tool may be seen several times: timed, inferred from the calls around it, and named by a consent."""

from collections import defaultdict

from msgspec.structs import replace

from traces.runs.records import SpanRecord


def without_duplicates(spans: list[SpanRecord]) -> list[SpanRecord]:
    """Drop each inferred tool that a timed one stands for. The timed one gains what only the wire showed."""
    if not any(span.type == "tool" for span in spans):
        return spans
    if stand_ins := [span for span in spans if _is_stand_in(span)]:
        others = without_duplicates([span for span in spans if not _is_stand_in(span)])
        return _with_stand_ins(others, stand_ins)
    spans = _without_settled_requests(spans)
    tools = [span for span in spans if span.type == "tool"]
    timed: dict[tuple[str, object], list[SpanRecord]] = defaultdict(list)
    for tool in tools:
        if not tool.attributes.get("inferred"):
            timed["id", str(tool.attributes.get("callId"))].append(tool)
            timed["name", tool.name].append(tool)
    if not timed:
        return spans
    twins: dict[str, SpanRecord] = {}  # the inferred span, by the timed one's id
    guesses = [tool for tool in tools if tool.attributes.get("inferred")]
    for by in ("id", "name"):
        for guess in guesses:
            key = guess.attributes.get("callId", "") if by == "id" else guess.name
            if match := _first_within(timed[by, key], guess, twins):
                twins[match.span_id] = guess
        matched = {guess.span_id for guess in twins.values()}
        guesses = [guess for guess in guesses if guess.span_id not in matched]
    return [_merged(span, twins.get(span.span_id)) for span in spans if span.span_id not in matched]


def _is_stand_in(span: SpanRecord) -> bool:
    return "undispatched" in span.attributes and span.type == "tool" and not span.is_foreign


def _with_stand_ins(spans: list[SpanRecord], stand_ins: list[SpanRecord]) -> list[SpanRecord]:
    """A span that only shows a consent gives way to the tool's own, if there is one."""
    positions: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, span in enumerate(spans):
        if span.type == "tool":
            call_id = span.attributes.get("callId")
            positions[("name", span.name) if call_id is None else ("id", str(call_id))].append(at)
    for stand_in in stand_ins:
        known = stand_in.attributes
        fitting = positions["id", str(known.get("callId"))]
        if known.get("consent") == "approved":  # A tool that ran is not the one that was denied.
            fitting = fitting or positions["name", stand_in.name]
        found = next((at for at in fitting if spans[at].ended_at >= known.get("askedAt", 0)), None)
        if found is None:
            spans.append(stand_in)
        else:
            if "callId" not in spans[found].attributes:
                fitting.remove(found)
            spans[found] = _merged(spans[found], stand_in)
    return sorted(spans, key=lambda span: span.started_at)


def _without_settled_requests(spans: list[SpanRecord]) -> list[SpanRecord]:
    """A tool that awaited approval gives way to the span that shows what became of it in the same run."""
    waiting: dict[str, SpanRecord] = {}
    successors: dict[str, SpanRecord] = {}
    settled = set()
    for tool in spans:
        if tool.type != "tool" or tool.attributes.get("inferred") or "callId" not in tool.attributes:
            continue
        key = f"{tool.name} {tool.attributes['callId']}"
        if earlier := waiting.pop(key, None):
            settled.add(earlier.span_id)
            if earlier.attributes.get("consent") == "approved":
                successors[tool.span_id] = earlier
        if tool.attributes.get("awaitingApproval"):
            waiting[key] = tool
    return [_merged(span, successors.get(span.span_id)) for span in spans if span.span_id not in settled]


def _first_within(
    candidates: list[SpanRecord], guess: SpanRecord, taken: dict[str, SpanRecord]
) -> SpanRecord | None:
    # An app may start a tool as soon as its call has streamed in, so the window opens with the asking call.
    opens = guess.attributes.get("askedAt", guess.started_at)
    for position, tool in enumerate(candidates):
        if tool.started_at > guess.ended_at:
            break
        if tool.started_at >= opens and tool.span_id not in taken:
            return candidates.pop(position)
    return None


def _merged(span: SpanRecord, guess: SpanRecord | None) -> SpanRecord:
    if guess is None:
        return span
    known = {name: guess.attributes[name] for name in ("callId", "consent") if name in guess.attributes}
    return replace(span, attributes=known | span.attributes, findings=span.findings or guess.findings)
