"""Usage and reported cost, which Chat Completions, Responses and embeddings give in nearly one shape."""

from decimal import Decimal
from typing import Any

from traces.formats.neutral import Answer, Tokens
from traces.formats.values import Object, as_count, as_object, as_word, first_count, positive_counts

_TICKS_PER_USD = 10**10
# LiteLLM's proxy passes on Anthropic's charges beside the first two. The last is Mistral's.
_RARE_FIELDS = frozenset({"cache_creation_input_tokens", "server_tool_use", "prompt_audio_seconds"})


def read_usage(answer: Answer, usage: Object) -> None:
    """Set the answer's tokens and the cost that the provider reports."""
    inputs = as_object(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    outputs = as_object(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
    prompt = first_count(usage.get("prompt_tokens"), usage.get("input_tokens"))
    output = first_count(usage.get("completion_tokens"), usage.get("output_tokens"))
    total = as_count(usage.get("total_tokens"))
    # Google's and xAI's compatible endpoints count thoughts only in the total.
    if prompt is not None and total is not None and total - prompt > (output or 0):
        output = total - prompt
    answer.reported_cost = reported_cost(usage)
    answer.service_tier = answer.service_tier or as_word(usage.get("service_tier"))
    if prompt is None and output is None:
        return
    answer.tokens = Tokens(
        input_includes_cache=True,
        input=prompt,
        output=output,
        cached_tokens=first_count(
            inputs.get("cached_tokens"),
            usage.get("prompt_cache_hit_tokens"),  # DeepSeek
            usage.get("num_cached_tokens"),  # Mistral
            usage.get("cached_tokens"),  # Together
        ),
        cache_write_tokens=first_count(
            inputs.get("cache_write_tokens"), usage.get("cache_creation_input_tokens")
        ),
        reasoning_tokens=first_count(outputs.get("reasoning_tokens"), usage.get("reasoning_tokens")),
        billable=positive_counts(
            input_audio_tokens=inputs.get("audio_tokens"),
            cache_audio_read_tokens=as_object(inputs.get("cached_tokens_details")).get("audio_tokens"),
            cache_write_12h_tokens=as_object(inputs.get("cache_write_tokens_details")).get("ttl_12h_tokens"),
            output_audio_tokens=outputs.get("audio_tokens"),
            output_image_tokens=outputs.get("image_tokens"),
        ),
    )
    if not _RARE_FIELDS.isdisjoint(usage):
        writes = as_object(inputs.get("cache_creation_token_details"))
        answer.tokens.billable |= positive_counts(
            cache_write_1h_tokens=writes.get("ephemeral_1h_input_tokens"),
            web_searches=as_object(usage.get("server_tool_use")).get("web_search_requests"),
            audio_seconds=usage.get("prompt_audio_seconds"),
        )


def reported_cost(usage: Object) -> Decimal | None:
    if (ticks := _money(usage.get("cost_in_usd_ticks"))) is not None:  # xAI
        return ticks / _TICKS_PER_USD
    cost = usage.get("cost")
    if type(cost) is dict:  # Perplexity
        return _money(cost.get("total_cost"))
    fee = _money(cost)
    if fee is not None and usage.get("is_byok"):  # OpenRouter's fee, on top of the user's own provider's bill
        upstream = _money(as_object(usage.get("cost_details")).get("upstream_inference_cost"))
        return None if upstream is None else fee + upstream
    return fee


def _money(value: Any) -> Decimal | None:
    return Decimal(str(value)) if type(value) in (int, float) and 0 <= value < 10**15 else None
