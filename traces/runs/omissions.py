"""What a cost cannot know: charges that have no rate, which make it partial, and which rates apply."""

import re
from collections.abc import Mapping, Sequence

from traces.formats.neutral import Answer, Tokens
from traces.runs.providers import host_of
from traces.runs.rates import Rates, custom_rates, listed_rates, listing_date

MAX_NAMED = 10

# Hosted tools that cost only their tokens. Any other, a new one included, is taken to have a fee.
_FREE_TOOLS = re.compile(r"advisor|clock|mcp.*|program|tool_search.*|url_context|web_fetch")
_FREE_AT_GOOGLE = ("code_execution", "file_search")
_GOOGLE = ("google", "gcp.")  # how its names begin, in frameworks and in OpenTelemetry too
# Hosted tools whose uses the format counts, and the unit that it counts them in.
_COUNTED_TOOLS = {
    "file_search": "storage_searches",
    "google_search": "web_searches",
    "google_search_web": "web_searches",
    "web_search": "web_searches",
}
_OWN_RATES = {
    "cache_write_1h_tokens": "1-hour cache writes",
    "cache_write_12h_tokens": "12-hour cache writes",
}
# Any other tier, a new one included, is taken to have rates of its own.
_STANDARD_TIERS = frozenset(
    {"", "auto", "default", "on_demand", "standard", "traffic_type_unspecified", "unspecified"}
)
_REGIONAL_HOST = re.compile(
    r"\w+\.api\.openai\.com|[\w-]+-aiplatform\.googleapis\.com|aiplatform\.\w+\.rep\.googleapis\.com"
)
# These came before regional surcharges, and cost the same everywhere.
_OLDER_MODEL = re.compile(
    r"(ft:)?(gpt-[34]|gpt-5(\.[1-3])?(-|$)|o[134](-|$)|text-|gemini-(embedding-001|[12]\.|3-))"
    r"|claude-(3|(opus|sonnet)-4(-[01])?([-@]20|$))"
)


def omitted_fees(
    answer: Answer,
    *,
    url: str,
    provider: str,
    models: Sequence[str],
    at: float,
    custom: Mapping[str, Mapping[str, float]],
) -> list[str]:
    """Names what `price` leaves out of the cost of a call that it could price."""
    tokens, tier = answer.tokens, (answer.service_tier or "").strip().lower()
    if tokens is None or answer.reported_cost is not None:
        return []
    names = [model.strip().lower() for model in models if model]
    omitted = _uncounted_tools(answer, tokens, provider)
    # Chat doesn't count these models' searches.
    if provider == "openai" and any("-search-" in name for name in names):
        omitted.append("web searches")
    is_regional = _REGIONAL_HOST.fullmatch(host_of(url)) and not any(map(_OLDER_MODEL.match, names))
    has_tier = tier not in _STANDARD_TIERS and (provider, tier) != ("groq", "flex")
    if tokens.billable or is_regional or has_tier:
        at = listing_date(provider, url, names, at)
        rates = listed_rates(provider, names, at, tier, 0) or {}
        omitted += _unrated_uses(tokens, rates)
        if custom_rates(custom, provider, names) is None:  # The user's rates are what the user pays.
            omitted += [label for unit, label in _OWN_RATES.items() if _lacks_rate(unit, tokens, rates)]
            if is_regional:
                omitted.append("regional surcharge")
            if has_tier and rates == listed_rates(provider, names, at, None, 0):
                omitted.append(f"{tier[:100].replace('_', ' ')} tier")
    return list(dict.fromkeys(omitted))[:MAX_NAMED]


def assumed_rates(
    answer: Answer, *, provider: str, models: Sequence[str], custom: Mapping[str, Mapping[str, float]]
) -> str | None:
    """Names the listed rates that a cost uses, where the call does not show which of several apply."""
    if provider != "azure" or answer.reported_cost is not None:
        return None
    names = [model.strip().lower() for model in models if model]
    return "Global Standard" if custom_rates(custom, provider, names) is None else None


def _uncounted_tools(answer: Answer, tokens: Tokens, provider: str) -> list[str]:
    names = [
        part.name or "hosted tool"
        for part in answer.parts
        if part.kind == "hosted_call" and not (part.origin or "").startswith("mcp:")
    ]
    return [
        name[:100].replace("_", " ")
        for name in names
        if not (_FREE_TOOLS.fullmatch(name) or (name in _FREE_AT_GOOGLE and provider.startswith(_GOOGLE)))
        and _COUNTED_TOOLS.get(name) not in tokens.billable
    ]


def _unrated_uses(tokens: Tokens, rates: Rates) -> list[str]:
    uses = (unit for unit in tokens.billable if not unit.endswith("_tokens"))
    return [unit.replace("_", " ") for unit in uses if f"{unit}_kcount" not in rates]


def _lacks_rate(unit: str, tokens: Tokens, rates: Rates) -> bool:
    return unit in tokens.billable and unit.replace("_tokens", "_mtok") not in rates
