"""Fetching or cancelling a response is not a call: it updates the call that created the response."""

from msgspec.structs import replace

from traces.ingest import loops
from traces.ingest.call import Call
from traces.runs.records import SpanRecord
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.spans import read_spans

_FROM_THE_FETCH = (
    *("finishReason", "truncated", "pending", "providerCompactions"),
    *("usagePartial", "costOmits", "costAssumes"),
)


def update(batch: Batch, fetch: Call) -> SpanRecord | None:
    """The call as updated, if it is kept and was still waiting for this news."""
    if not fetch.answer.id or fetch.answer.status is None:
        return None
    calls = read_spans(batch, "response_id", [fetch.answer.id])
    if not calls or not _is_waiting(calls[-1]):
        return None
    call, news = calls[-1], fetch.span
    attributes = {name: value for name, value in call.attributes.items() if name not in _FROM_THE_FETCH}
    attributes |= {name: news.attributes[name] for name in _FROM_THE_FETCH if name in news.attributes}
    # The provider finished at some time before this fetch, so the duration is an upper bound.
    attributes["endedBy"] = "fetch"
    ending = {"status": news.status, "ended_at": news.ended_at, "error": news.error}
    updated = replace(
        call,
        name=loops.name_of(fetch, attributes.get("round", 1)),
        model=news.model or call.model,
        usage=news.usage or call.usage,
        attempts=[*call.attempts[:-1], *(replace(last, **ending) for last in call.attempts[-1:])],
        attributes=attributes,
        **ending,
    )
    batch.collector(Runs).replace(updated)
    loops.hand_off(batch, fetch, updated)
    return updated


def _is_waiting(call: SpanRecord) -> bool:
    """It runs in the background, or its stream broke off before the provider's last word."""
    return "pending" in call.attributes or "finishReason" not in call.attributes
