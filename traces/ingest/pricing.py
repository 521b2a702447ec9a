"""Fixes a call's usage and cost, by the settings in force."""

from traces import conf
from traces.formats.neutral import Answer
from traces.masking import mask_text
from traces.runs.omissions import assumed_rates, omitted_fees
from traces.runs.prices import price
from traces.runs.records import SpanRecord
from traces.runs.usage import usage_of


def price_call(span: SpanRecord, answer: Answer, models: list[str], url: str) -> None:
    """Set the span's usage. `costOmits` names the fees that its cost leaves out, and `costAssumes` a guess."""
    if answer.tokens is None:
        return
    provider, at, custom = (span.provider or "").lower(), span.started_at, conf.current().prices
    cost = price(
        answer.tokens,
        provider=provider,
        models=models,
        at=at,
        custom=custom,
        service_tier=answer.service_tier,
        reported=answer.reported_cost,
        url=url,
    )
    span.usage = usage_of(answer.tokens, cost)
    if cost is None:
        return
    if fees := omitted_fees(answer, url=url, provider=provider, models=models, at=at, custom=custom):
        span.attributes["costOmits"] = list(map(mask_text, fees))
    if rates := assumed_rates(answer, provider=provider, models=models, custom=custom):
        span.attributes["costAssumes"] = rates
