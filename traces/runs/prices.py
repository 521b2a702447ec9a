"""What a call cost, and on what."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import msgspec

from traces.formats.neutral import Tokens
from traces.runs.rates import Rates, custom_rates, listed_rates, listing_date

_MILLION = Decimal(1_000_000)
_SMALLEST_SHARE = Decimal("1e-12")
_EQUAL_RATES = {"input_mtok": Decimal(1), "output_mtok": Decimal(1)}
_TOOL_UNITS = ("web_searches", "storage_searches")
# Anthropic's premium for US-only inference, which genai-prices doesn't list.
_REGION_FACTORS = {("anthropic", "us"): Decimal("1.1")}


class Cost(msgspec.Struct, omit_defaults=True, rename="camel"):
    """US dollars. A share is None when the provider reported nothing of its kind."""

    input: Decimal | None = None
    output: Decimal | None = None
    cached_input: Decimal | None = None
    cached_output: Decimal | None = None  # cache writes
    reasoning: Decimal | None = None
    hosted_tools: Decimal | None = None

    @property
    def total(self) -> Decimal:
        return sum(filter(None, msgspec.structs.astuple(self)), Decimal(0))


class _Unit(NamedTuple):
    share: str  # the field of `Cost` that it goes to
    rate_keys: tuple[str, ...]  # the first that the model has applies
    within: tuple[str, ...]  # the wider counts that include this one


def _unit(share: str, rates: str, within: str = "") -> _Unit:
    keys = tuple(f"{name}_mtok" for name in rates.split())
    return _Unit(share, keys, tuple(f"{name}_tokens" for name in within.split()))


# Narrowest first: each is taken out of the counts that include it, so no token is billed twice.
_UNITS = {
    **{
        f"cache_{kind}_read_tokens": _unit(
            "cached_input",
            f"cache_{kind}_read cache_read input_{kind} input",
            f"cache_read input_{kind} input",
        )
        for kind in ("audio", "image", "video")
    },
    "cache_write_1h_tokens": _unit("cached_output", "cache_write_1h cache_write input", "cache_write input"),
    "cache_read_tokens": _unit("cached_input", "cache_read input", "input"),
    "cache_write_tokens": _unit("cached_output", "cache_write input", "input"),
    "output_reasoning_tokens": _unit("reasoning", "output_reasoning output", "output"),
    **{
        f"{side}_{kind}_tokens": _unit(side, f"{side}_{kind} {side}", side)
        for side in ("input", "output")
        for kind in ("audio", "image", "video")
    },
    "input_tokens": _unit("input", "input"),
    "output_tokens": _unit("output", "output"),
}


def price(
    tokens: Tokens,
    *,
    provider: str,
    models: Sequence[str],
    at: float,
    custom: Mapping[str, Mapping[str, float]],
    service_tier: str | None = None,
    reported: Decimal | None = None,
    url: str = "",
) -> Cost | None:
    """The cost of one call made at `at` (epoch seconds), or None if it is unpriced.

    `models` holds the response's model, then the requested one. A `reported` cost wins over `custom` (the
    PRICES setting), which wins over the price list.
    """
    provider = provider.strip().lower()
    names = [model.strip().lower() for model in models if model]
    counts = _counts(tokens)
    own = custom_rates(custom, provider, names)
    listed = None
    if own is None or not counts.keys().isdisjoint(_TOOL_UNITS):
        date = listing_date(provider, url, names, at)
        listed = listed_rates(provider, names, date, service_tier, counts.get("input_tokens", 0))
    factor = _REGION_FACTORS.get((provider, tokens.region or ""), 1) if own is None else 1
    shares = _token_shares(counts, own or listed or {}, factor)
    if shares:
        advice = [
            price(used, provider=provider, models=[name], at=at, custom=custom)
            for name, used in tokens.advisors
        ]
        fees = _fees(counts, listed or {}) + [cost.total for cost in advice if cost is not None]
        if fees:
            shares["hosted_tools"] = sum(fees, Decimal(0))
        if None in advice:
            shares = None
    if reported is not None:
        return Cost(**_scaled(shares or {}, counts, reported))
    return Cost(**shares) if shares else None


def _counts(tokens: Tokens) -> dict[str, int]:
    """Reported counts by genai-prices' names, where the input includes the cache."""
    prompt = tokens.input
    cache = (tokens.cached_tokens or 0) + (tokens.cache_write_tokens or 0)
    if prompt is not None:
        prompt = max(prompt, cache) if tokens.input_includes_cache else prompt + cache
    counts = {
        "input_tokens": prompt,
        "output_tokens": tokens.output,
        "cache_read_tokens": tokens.cached_tokens,
        "cache_write_tokens": tokens.cache_write_tokens,
        "output_reasoning_tokens": tokens.reasoning_tokens,
    }
    return tokens.billable | {name: count for name, count in counts.items() if count is not None}


def _token_shares(
    counts: dict[str, int], rates: Rates, factor: Decimal | int = 1
) -> dict[str, Decimal] | None:
    """None if the prompt was not counted, or some tokens have no rate."""
    if not rates or "input_tokens" not in counts:
        return None
    left = dict(counts)
    shares: dict[str, Decimal] = {}
    for name, (share, rate_keys, within) in _UNITS.items():
        if name not in left:
            continue
        count = min([left[name], *[left[wider] for wider in within if wider in left]])
        for wider in within:
            if wider in left:
                left[wider] -= count
        rate = next((rates[key] for key in rate_keys if key in rates), None)
        if rate is None and count:
            return None
        shares[share] = shares.get(share, 0) + (rate or 0) * factor * count / _MILLION
    return shares


def _fees(counts: dict[str, int], rates: Rates) -> list[Decimal]:
    """Fees for each use of a hosted tool, and the fee per request of models that always search."""
    uses = {name: counts.get(name) for name in _TOOL_UNITS} | {"requests": 1}
    return [rates[key] * n / 1000 for name, n in uses.items() if n and (key := f"{name}_kcount") in rates]


def _scaled(shares: dict[str, Decimal], counts: dict[str, int], total: Decimal) -> dict[str, Decimal]:
    """Divide a reported total in proportion to the computed shares or, without any, to the tokens."""
    if not any(shares.values()):
        shares = _token_shares(counts, _EQUAL_RATES) or {}
    whole = sum(shares.values())
    if not whole:
        return {"input": total}
    scaled = {
        name: (total * share / whole // _SMALLEST_SHARE) * _SMALLEST_SHARE for name, share in shares.items()
    }
    scaled[max(shares, key=shares.__getitem__)] += total - sum(scaled.values())
    return scaled
