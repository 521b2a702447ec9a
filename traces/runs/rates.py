"""A model's rates, from the `PRICES` setting or from genai-prices, which is loaded only when needed."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from traces.times import as_datetime

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

Rates = dict[str, Decimal]  # by genai-prices' price keys

_DATE_SUFFIX = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
_MAX_NAME_CHARS = 300
_FREE = {"input_mtok": Decimal(0), "output_mtok": Decimal(0)}
# The list has one entry for both of Google's APIs. From this day it gives these models the rates of those that the
# Gemini API reroutes them to, which Vertex does not.
_REROUTED = re.compile(r"gemini-2\.5-(pro(?!.*-tts)|flash(-latest|-preview-09-2025)?$)")
_REROUTED_AT = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
# These need no look at the price list, which takes a sixth of a second to load.
_WELL_KNOWN = ("anthropic", "aws", "azure", "google", "ollama", "openai")
# OpenTelemetry's names. Any other name with a dot or a colon is a host's.
_ALIASES = {
    "aws.bedrock": "aws",
    "az.ai.inference": "azure",
    "az.ai.openai": "azure",
    "azure.ai.inference": "azure",
    "azure.ai.openai": "azure",
    "gcp.gemini": "google",
    "gcp.gen_ai": "google",
    "gcp.vertex_ai": "google",
    "mistral_ai": "mistral",
    "x_ai": "x-ai",
}


def custom_rates(
    custom: Mapping[str, Mapping[str, float]], provider: str, models: Sequence[str]
) -> Rates | None:
    """The user's rates for `provider/model` or `model`; a dated snapshot also takes its family's."""
    if not custom:
        return None
    by_name = {name.strip().lower(): rates for name, rates in custom.items()}
    for model in (*models, *(_DATE_SUFFIX.sub("", model) for model in models)):
        if (found := by_name.get(f"{provider}/{model}", by_name.get(model))) is not None:
            return {f"{key}_mtok": Decimal(str(rate)) for key, rate in found.items()}
    return None


def listing_date(provider: str, url: str, models: Sequence[str], at: float) -> float:
    """The time whose listed rates apply to a call made at `at`."""
    is_vertex = "vertex" in provider or "aiplatform." in url or "/publishers/" in url
    return min(at, _REROUTED_AT - 1) if is_vertex and any(map(_REROUTED.search, models)) else at


def listed_rates(
    provider: str, models: Sequence[str], at: float, service_tier: str | None, prompt_tokens: int
) -> Rates | None:
    """The rates in force at that time, for that service tier and that length of prompt."""
    # Bedrock's answer leaves out the routing prefix (`global.`, `us.`) that sets the price.
    for model in reversed(models) if provider in ("aws", "aws.bedrock") else models:
        if schedule := _schedule(provider, model[:_MAX_NAME_CHARS], int(at // 60), service_tier):
            return next(rates for start, rates in schedule if prompt_tokens > start)
    return None


@lru_cache(maxsize=256)
def _schedule(provider: str, name: str, minute: int, service_tier: str | None) -> list[tuple[int, Rates]]:
    """Rates by the prompt length above which they apply, longest first."""
    found = _find_model(provider, name)
    if found is None:
        return []
    from genai_prices.types import TieredPrices, calc_unit_price

    model, is_own = found
    tier = (service_tier or "").strip().lower()
    # A reseller has the maker's standard prices, but not its discounts and premiums.
    context = {"service_tier": tier, "speed": tier, "processing": tier} if tier and is_own else None
    listed = vars(model.get_prices(as_datetime(minute * 60), context))
    prices = {key: price for key, price in listed.items() if price is not None and not key.startswith("_")}
    if not prices:
        return [(-1, _FREE)] if "free" in model.id else []
    starts = {
        step.start for price in prices.values() if isinstance(price, TieredPrices) for step in price.tiers
    }
    return [
        (start, {key: calc_unit_price(price, 1, start + 1, 1) for key, price in prices.items()})
        for start in sorted({-1, *starts}, reverse=True)
    ]


@lru_cache(maxsize=512)
def _find_model(provider: str, name: str) -> "tuple[ModelInfo, bool] | None":
    """The listed model, and whether it is the provider's own."""
    if (seller := _find_seller(provider)) is None:
        return None
    from genai_prices.data import providers

    # Google prefixes `models/`, gateways the provider's id, and Bedrock an ARN.
    bare = name.removeprefix("models/").removeprefix(f"{provider}/").removeprefix(f"{seller.id}/")
    for spelling in (name, bare, _after_arn(name)):
        if model := seller.find_model(spelling, all_providers=providers):
            return model, any(model is own for own in seller.models)
    return None


def _find_seller(provider: str) -> "Provider | None":
    provider = _ALIASES.get(provider, provider)
    if provider in ("", "ollama", "localhost", "unknown") or "." in provider or ":" in provider:
        return None
    from genai_prices.data import providers
    from genai_prices.data_snapshot import find_provider_by_id

    return find_provider_by_id(providers, provider)


def is_known(provider: str) -> bool:
    """Whether the price list has this provider, or it is one that has no prices."""
    return provider in _WELL_KNOWN or _find_seller(provider) is not None


def known_providers() -> list[str]:
    from genai_prices.data import providers

    return sorted({*_WELL_KNOWN, *(provider.id for provider in providers)})


def _after_arn(name: str) -> str:
    return name.rpartition("/")[2] if name.startswith("arn:") else name
