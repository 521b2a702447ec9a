"""What a run or a call adds to totals. All of it is whole numbers, so any order of adding gives one result."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from traces.runs import sketch
from traces.runs.prices import Cost
from traces.runs.records import SpanRecord
from traces.runs.sketch import Sketch
from traces.runs.tree import Node, is_unpriced
from traces.runs.usage import Usage

_COST_PLACES = 12  # Prices are rounded to this many too.
_COST_UNITS = 10**_COST_PLACES
_SETBACKS = {"failed": (1, 0, 0), "cancelled": (0, 1, 0), "incomplete": (0, 0, 1)}
_NO_COST = (None,) * len(Cost.__struct_fields__)


class Amounts(NamedTuple):
    """Counts of runs or of calls, and their sums. None is a figure that none of them reported."""

    runs: int = 0
    calls: int = 0
    cache_reports: int = 0  # calls that said how many tokens came from the cache
    cache_hits: int = 0
    failed: int = 0
    cancelled: int = 0
    incomplete: int = 0
    unpriced: int = 0
    duration_us: int = 0
    including_cache: int | None = None  # those whose `input` counts cache tokens
    input: int | None = None
    whole_prompt: int | None = None
    output: int | None = None
    total: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_input: int | None = None
    cost_output: int | None = None
    cost_cached_input: int | None = None
    cost_cached_output: int | None = None
    cost_reasoning: int | None = None
    cost_hosted_tools: int | None = None

    @property
    def setbacks(self) -> dict[str, int]:
        """How many ended with each status but `completed`."""
        return {"failed": self.failed, "cancelled": self.cancelled, "incomplete": self.incomplete}

    @property
    def costs(self) -> tuple[int | None, ...]:
        return self[-len(_NO_COST) :]

    @property
    def usage(self) -> Usage | None:
        if self.including_cache is None:
            return None
        dollars = (None if share is None else Decimal(share).scaleb(-_COST_PLACES) for share in self.costs)
        return Usage(
            bool(self.including_cache),
            self.whole_prompt if self.including_cache else self.input,
            self.output,
            self.total,
            self.cached_tokens,
            self.cache_write_tokens,
            self.reasoning_tokens,
            None if self.costs == _NO_COST else Cost(*dollars),
        )


_NO_USAGE = Amounts()[Amounts._fields.index("including_cache") :]


class Tally(Struct, array_like=True, frozen=True, gc=False):
    sums: tuple[int | None, ...] = tuple(Amounts())  # a plain tuple, which is quicker to make and to decode
    latency_us: Sketch = sketch.EMPTY
    first_token_us: Sketch = sketch.EMPTY

    @property
    def amounts(self) -> Amounts:
        return Amounts._make(self.sums)


def of_run(root: Node, calls: Sequence[SpanRecord]) -> tuple[Tally, list[Tally]]:
    """The tally of a run, and those of its calls."""
    usage, each, reports, hits = _usage_sums(root.usage), [], 0, 0
    for call in calls:
        cached = call.usage and call.usage.cached_tokens
        reported, hit = int(cached is not None), int(bool(cached))
        reports, hits = reports + reported, hits + hit
        own = usage if call.usage is root.usage else _usage_sums(call.usage)
        each.append(_tally(call, (0, 1, reported, hit), is_unpriced(call), own, _first_token(call)))
    first_tokens = Sketch(b"".join([counted.first_token_us.values for counted in each]))
    return _tally(root.span, (1, len(calls), reports, hits), root.cost_partial, usage, first_tokens), each


def _first_token(call: SpanRecord) -> Sketch:
    ms: Any = call.attributes.get("timeToFirstToken")  # A collected span may have anything here.
    return sketch.of(round(ms * 1000)) if type(ms) in (int, float) and 0 <= ms < 1e12 else sketch.EMPTY


def _tally(
    span: SpanRecord,
    counts: tuple[int, ...],
    unpriced: bool,
    usage: tuple[int | None, ...],
    first_token: Sketch,
) -> Tally:
    duration_us = round(max(span.ended_at - span.started_at, 0) * 1e6)
    outcome = _SETBACKS.get(span.status, (0, 0, 0))
    return Tally((*counts, *outcome, int(unpriced), duration_us, *usage), sketch.of(duration_us), first_token)


def _usage_sums(usage: Usage | None) -> tuple[int | None, ...]:
    if usage is None:
        return _NO_USAGE
    includes_cache, input_tokens, *counts, cost = astuple(usage)
    shares = [None if d is None else round(d * _COST_UNITS) for d in astuple(cost)] if cost else _NO_COST
    return (int(includes_cache), input_tokens, usage.whole_prompt, *counts, *shares)


def add(tallies: Sequence[Tally], *, timed: bool = True) -> Tally:
    """The sum. Unless `timed`, it has no percentiles."""
    if len(tallies) < 2:
        only = tallies[0] if tallies else Tally()
        return only if timed else Tally(only.sums)
    columns = zip(*[tally.sums for tally in tallies], strict=True)
    sums = tuple([sum(filter(None, column)) or (0 if 0 in column else None) for column in columns])
    return with_times(Tally(sums), tallies) if timed else Tally(sums)


def with_times(total: Tally, parts: Sequence[Tally]) -> Tally:
    latency = sketch.merge([part.latency_us for part in parts])
    return Tally(total.sums, latency, sketch.merge([part.first_token_us for part in parts]))


def compact(tally: Tally) -> Tally:
    return Tally(tally.sums, sketch.compact(tally.latency_us), sketch.compact(tally.first_token_us))
