"""Looks a call over for findings, beside the earlier call that it can be compared with."""

import functools
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_64_digest

from traces import conf
from traces.findings import tools
from traces.findings.cache import Asking, Cached, cache_miss
from traces.formats.jsontext import dumps
from traces.ingest.call import Call
from traces.ingest.log.entries import Entry
from traces.ingest.tool_calls import tool_name
from traces.runs.findings import Finding
from traces.runs.prices import price
from traces.safety import guarded
from traces.store.batch import Batch
from traces.store.log.writes import Conversations
from traces.transcript.history import canonical_arguments
from traces.transcript.sent import Sent

REMEMBERED = 256
MAX_OPENING_BYTES = 1024 * 1024  # kept for each call site
LOOP_WINDOW = 20  # rounds
# A request that has one of these may give the model tools outside its list.
_MORE_TOOLS = (b'"tool_addition"', b'"additional_tools"', b'"tool_search_output"')


class _Seen(NamedTuple):
    span_id: str
    sent: Sent
    cached: Cached | None = None  # if it reported its usage
    rounds: tuple[frozenset[bytes], ...] = ()  # the tool calls of its loop so far


@guarded
def review(
    batch: Batch, call: Call, sent: Sent, round_before: str | None, entry: Entry | None
) -> list[Finding]:
    """`entry` is the call's place in the log, unless content is not being recorded."""
    recent = batch.memory("calls reviewed", OrderedDict[Hashable, _Seen])  # by span id, and by call site
    span = call.span
    site = (span.attributes.get("callSite"), span.provider, sent.model, call.format)
    looped = recent.get(round_before)
    base = looped or (entry and (recent.get(entry.base_id) or _from_log(batch, entry)))
    earlier = base or (recent.get(site) if site[0] else None)
    times = span.started_at, span.ended_at
    cached = Cached(span.span_id, sent, span.usage, *times, _opening(call, sent)) if span.usage else None
    rounds = looped.rounds if looped else ()
    signatures = [xxh3_64_digest(dumps((part.name, canonical_arguments(part)))) for part in call.tool_calls]

    found = list(_of_tool_calls(call, sent, signatures, rounds))
    if base and (changed := tools.schema_changed(base.sent, sent)):
        found.append(changed | {"comparedWith": base.span_id})
    if cached:
        asking = Asking(
            call.body, call.prompt.messages, call.answer.cache_miss_reason, functools.partial(_saving, call)
        )
        before = earlier.cached if earlier else None
        found.append(cache_miss(before, cached, asking, same_conversation=bool(base)))

    rounds = (*rounds[-LOOP_WINDOW:], frozenset(signatures))
    recent[span.span_id] = _Seen(span.span_id, sent, cached and cached._replace(opening=b""), rounds)
    if cached:
        recent[site] = _Seen(span.span_id, sent, cached)
        recent.move_to_end(site)
    while len(recent) > REMEMBERED:
        recent.popitem(last=False)
    return [finding for finding in found if finding]


def _opening(call: Call, sent: Sent) -> bytes:
    first = next((raw for i, raw in enumerate(call.prompt.messages) if i not in sent.in_prompt), b"")
    return bytes(first) if len(first) <= MAX_OPENING_BYTES else b""


def _from_log(batch: Batch, entry: Entry) -> _Seen | None:
    """The call that this one goes on from, when another process made it."""
    if not (entry.base and entry.base_id):
        return None
    log = batch.collector(Conversations).log(entry.head)
    base = log.calls.get(entry.base_id) if log else None
    if not (base and base.started_at and base.answer and base.answer.usage):
        return _Seen(entry.base_id, entry.base)
    times = base.started_at, base.started_at + base.answer.duration / 1000
    return _Seen(entry.base_id, entry.base, Cached(entry.base_id, entry.base, base.answer.usage, *times))


def _of_tool_calls(
    call: Call, sent: Sent, signatures: list[bytes], rounds: tuple[frozenset[bytes], ...]
) -> Iterator[Finding | None]:
    advertised = sent.tools or ()
    all_known = bool(signatures and advertised) and not (
        call.prompt.server_state
        or any(tool.provider_defined for tool in advertised)
        or any(mark in call.body for mark in _MORE_TOOLS)
    )
    for position, (part, signature) in enumerate(zip(call.tool_calls, signatures, strict=True)):
        yield tools.bad_request(tool_name(part), position, part, advertised, all_known)
        if signature not in signatures[:position]:
            yield tools.tool_loop(tool_name(part), signature, rounds)


def _saving(call: Call, lost: int) -> Decimal | None:
    paid, span = call.answer.tokens, call.span
    if paid is None or not span.usage or not span.usage.cost:
        return None
    unwritten = min(lost, paid.cache_write_tokens or 0)
    best = replace(
        paid,
        input=(paid.input or 0) - (0 if paid.input_includes_cache else lost - unwritten),
        cached_tokens=(paid.cached_tokens or 0) + lost,
        cache_write_tokens=(paid.cache_write_tokens or 0) - unwritten,
        billable=dict(paid.billable),
    )
    if hourly := best.billable.get("cache_write_1h_tokens"):
        best.billable["cache_write_1h_tokens"] = min(hourly, best.cache_write_tokens or 0)
    models = [model for model in (span.model, span.attributes.get("requestedModel")) if model]
    actual, possible = (
        price(
            tokens,
            provider=span.provider or "",
            models=models,
            at=span.started_at,
            custom=conf.current().prices,
            service_tier=call.answer.service_tier,
            url=call.url,
        )
        for tokens in (paid, best)
    )
    return max(actual.total - possible.total, Decimal(0)) if actual and possible else None
