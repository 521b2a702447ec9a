"""Tokens and cost, and how they add up."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from traces.formats.neutral import Tokens
from traces.runs.prices import Cost

Number = TypeVar("Number", int, Decimal)

COUNTS = ("input", "output", "total", "cached_tokens", "cache_write_tokens", "reasoning_tokens")


class Usage(msgspec.Struct, omit_defaults=True, rename="camel"):
    input_includes_cache: bool
    input: int | None = None
    output: int | None = None
    total: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: Cost | None = None

    @property
    def whole_prompt(self) -> int | None:
        if self.input_includes_cache:
            return self.input
        return _sum((self.input, self.cached_tokens, self.cache_write_tokens))


def usage_of(tokens: Tokens, cost: Cost | None) -> Usage:
    usage = Usage(
        tokens.input_includes_cache,
        tokens.input,
        tokens.output,
        None,
        tokens.cached_tokens,
        tokens.cache_write_tokens,
        tokens.reasoning_tokens,
        cost,
    )
    usage.total = _sum((usage.whole_prompt, usage.output))
    return usage


def add_up(usages: Sequence[Usage]) -> Usage | None:
    """The sum. Where the two conventions meet, `input` becomes the whole prompt."""
    if len(usages) < 2:
        return usages[0] if usages else None
    includes_cache = any(usage.input_includes_cache for usage in usages)
    costs = [msgspec.structs.astuple(usage.cost) for usage in usages if usage.cost]
    total = Usage(includes_cache, **{name: _sum(getattr(usage, name) for usage in usages) for name in COUNTS})
    if includes_cache:
        total.input = _sum(usage.whole_prompt for usage in usages)
    total.cost = Cost(*map(_sum, zip(*costs, strict=True))) if costs else None
    return total


def _sum(values: Iterable[Number | None]) -> Number | None:
    reported = [value for value in values if value is not None]
    return sum(reported[1:], reported[0]) if reported else None


def usage_json(usage: Usage | None) -> dict[str, Any]:
    """The `usage` and `cost` members of a run, span or aggregate."""
    if usage is None:
        return {"usage": {"inputIncludesCache": True}}
    shown = msgspec.to_builtins(usage)
    if usage.cost is None:
        return {"usage": shown}
    shown["cost"] = {name: float(dollars) for name, dollars in shown["cost"].items()}
    return {"usage": shown, "cost": float(usage.cost.total)}
