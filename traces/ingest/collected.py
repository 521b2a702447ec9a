"""Reads a run that was given to `traces.collect`."""

import functools
import time
from decimal import Decimal
from typing import Annotated, Any, get_args

import msgspec

from traces import conf
from traces.collecting import MAX_SPANS, Flat
from traces.context import Scope, new_id
from traces.formats.neutral import Error, Tokens
from traces.ingest.owners import owned
from traces.masking import mask_text, mask_value
from traces.runs.prices import Cost, price
from traces.runs.records import Attempt, SpanRecord, safe_error
from traces.runs.usage import Usage, usage_of
from traces.shapes import Status
from traces.store.batch import Batch, storable
from traces.store.errors import Refused
from traces.store.run_writes import Runs
from traces.store.writer import Write
from traces.times import from_iso

MAX_ID_LENGTH = 500
_YEAR_9000 = 2.2e11
_COMPACTION_KEYS = ("type", "tripIndex", "inputTokens", "counting", "reason", "replaced")

Count = Annotated[int, msgspec.Meta(ge=0, le=10**13)] | None
Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e12)] | None
Id = Annotated[str, msgspec.Meta(max_length=MAX_ID_LENGTH)] | int | None


class _Cost(msgspec.Struct, rename="camel"):
    input: Dollars = None
    output: Dollars = None
    cached_input: Dollars = None
    cached_output: Dollars = None
    reasoning: Dollars = None
    hosted_tools: Dollars = None


class _Usage(msgspec.Struct, rename="camel"):
    input: Count = None
    output: Count = None
    total: Count = None
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    reasoning_tokens: Count = None
    input_includes_cache: bool | None = None
    cost: _Cost | None = None


class _Error(msgspec.Struct):
    type: str = "Error"
    message: str = ""


class _Step(msgspec.Struct, rename="camel"):
    """An attempt, a span or the run itself: they share their times."""

    trace_id: Id = None
    span_id: Id = None
    request_id: Id = None
    session_id: Id = None
    name: str = ""
    type: str = "agent"
    status: str | int = "completed"
    started_at: str | float | None = None
    ended_at: str | float | None = None
    duration: Annotated[float, msgspec.Meta(ge=0, le=1e12)] | None = None
    http_status: int | None = None
    usage: _Usage | None = None
    model: str | None = None
    provider: str | None = None
    error: _Error | str | None = None
    attempts: list["_Step"] = []
    attributes: dict[str, Any] = {}


def prepare_collected(run: dict[str, Any], spans: Flat, scope: Scope | None) -> Write:
    if not spans or len(spans) > MAX_SPANS:
        raise Refused(
            f'traces.collect needs a dict whose "root" is a span, with at most {MAX_SPANS:,} below it.'
        )
    try:
        records = _records(_step(run), [(parent, _step(span)) for parent, span in spans], scope)
    except (ValueError, OverflowError) as error:
        raise Refused(f"traces.collect was given a wrong value. {mask_text(str(error))[:200]}") from None
    return functools.partial(_write, records=records)


def _write(batch: Batch, records: list[SpanRecord]) -> None:
    runs = batch.collector(Runs)
    runs.remove(records[0].trace_id)
    for record in records:
        runs.add(record, starts=record.is_root)


def _step(given: dict[str, Any]) -> _Step:
    return msgspec.convert(given, _Step, strict=False)


def _id(value: Id) -> str | None:
    return None if value is None or value == "" else storable(str(value))


def _records(run: _Step, spans: list[tuple[int | None, _Step]], scope: Scope | None) -> list[SpanRecord]:
    trace_id, records, taken = _id(run.trace_id) or new_id(16), list[SpanRecord](), set()
    run_times = _times(run, (now := time.time(), now))
    for parent, span in spans:
        above = None if parent is None else records[parent]
        span_id = _id(span.span_id)
        taken.add(span_id := span_id if span_id and span_id not in taken else new_id())
        times = _times(span, (above.started_at, above.started_at) if above else run_times)
        record = SpanRecord(
            *(trace_id, span_id, mask_text(span.name) or span.type, span.type, _status(span), *times),
            parent_id=above.span_id if above else None,
            is_root=above is None,
            request_id=_id(run.request_id),
            session_id=_id(run.session_id),
            provider=span.provider,
            model=span.model,
            usage=_usage(span, span.usage or (None if above else run.usage), times[0]),
            error=_error(span),
            attempts=[_attempt(attempt, times) for attempt in span.attempts],
            attributes=_attributes(span.attributes),
            collected=True,
        )
        records.append(owned(record, scope, None))
    return records


def _attributes(given: dict[str, Any]) -> dict[str, Any]:
    """A compaction keeps its figures alone, since an app's own record of one tends to hold the summary."""
    attributes: dict[str, Any] = mask_value(given)
    if isinstance(decisions := attributes.get("compactions"), list):
        attributes["compactions"] = [
            {key: each[key] for key in _COMPACTION_KEYS if key in each}
            for each in decisions
            if isinstance(each, dict)
        ]
    return attributes


def _times(step: _Step, default: tuple[float, float]) -> tuple[float, float]:
    start, end = _moment(step.started_at), _moment(step.ended_at)
    length = None if step.duration is None else step.duration / 1000
    if start is None:
        start = default[0] if end is None else end - (length or 0)
    return start, start + length if length is not None else max(default[1] if end is None else end, start)


def _moment(value: str | float | None) -> float | None:
    """ISO 8601, or a number: epoch milliseconds, or seconds if it is too small to be those."""
    if value is None:
        return None
    at = from_iso(value) if isinstance(value, str) else value / 1000 if value > 1e11 else value
    if not 0 <= at < _YEAR_9000:
        raise ValueError("A time is out of range.")
    return at


def _status(step: _Step) -> Any:
    if isinstance(step.status, int):  # An attempt's HTTP status.
        return "failed" if step.status >= 400 else "completed"
    if (word := step.status.strip().lower().replace("canceled", "cancelled")) not in get_args(Status):
        raise ValueError(f"A status must be one of {', '.join(get_args(Status))}.")
    return word


def _error(step: _Step) -> Error | None:
    error = _Error(message=step.error) if isinstance(step.error, str) else step.error
    return safe_error(error.type, error.message) if error else None


def _attempt(step: _Step, default: tuple[float, float]) -> Attempt:
    http_status = step.status if isinstance(step.status, int) else step.http_status
    return Attempt(*_times(step, default), _status(step), http_status, _error(step))


def _usage(span: _Step, given: _Usage | None, at: float) -> Usage | None:
    if given is None or given == _Usage(input_includes_cache=given.input_includes_cache):
        return None
    includes_cache = given.input_includes_cache
    if includes_cache is None:
        includes_cache = (given.cached_tokens or 0) + (given.cache_write_tokens or 0) <= (given.input or 0)
    tokens = Tokens(
        includes_cache,
        given.input,
        given.output,
        given.cached_tokens,
        given.cache_write_tokens,
        given.reasoning_tokens,
    )
    shares = msgspec.structs.astuple(given.cost or _Cost())
    cost = None
    if any(share is not None for share in shares):
        cost = Cost(*(None if share is None else Decimal(repr(share)) for share in shares))
    elif span.model and (given.input is not None or given.output is not None):
        cost = price(
            tokens, provider=span.provider or "", models=[span.model], at=at, custom=conf.current().prices
        )
    usage = usage_of(tokens, cost)
    if given.input is None or given.output is None:
        usage.total = usage.total if given.total is None else given.total
    return usage
