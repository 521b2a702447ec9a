"""Makes one call of an exchange and the attempts before it."""

import functools
import re
from typing import Any

from traces import conf
from traces.callsite import CallSite
from traces.capture.exchange import Exchange
from traces.formats.bedrock_options import note_options
from traces.formats.neutral import Answer, Prompt
from traces.ingest import fetches, local, loops, strays, wire
from traces.ingest.call import Call
from traces.ingest.log import entries
from traces.ingest.log.content import Content
from traces.ingest.log.linking import InRun
from traces.ingest.owners import owned
from traces.ingest.pricing import price_call
from traces.ingest.review import review
from traces.masking import mask_text
from traces.runs.providers import provider_for
from traces.runs.records import Attempt, SpanRecord
from traces.snapshot import clip
from traces.store import reported
from traces.store.batch import Batch
from traces.store.writer import Write
from traces.times import elapsed_ms
from traces.transcript.history import History

_OUTPUT_LIMIT = re.compile(r"(max_?(completion|output)?_?tokens|num_predict)$", re.IGNORECASE)


def prepare_call(exchange: Exchange) -> Write | None:
    try:
        return _prepare(exchange)
    finally:
        exchange.drop_bytes()


def _prepare(exchange: Exchange) -> Write | None:
    assert exchange.endpoint
    body, prompt = wire.read_request(exchange)
    if prompt is None:
        return None
    for attempt in (*exchange.earlier, exchange):
        attempt.is_call = not exchange.endpoint.fetch
    answer, first_token_at = wire.read_response(exchange)
    format = exchange.endpoint.format
    span = _span(exchange, format, prompt, answer, first_token_at)
    call = Call(
        format=format,
        body=body,
        prompt=prompt,
        history=History(format, prompt),
        answer=answer,
        span=span,
        url=exchange.url,
        headers=wire.request_headers(exchange),
        after_call_id=exchange.after_call_id,
    )
    if exchange.endpoint.fetch:
        return functools.partial(_write_fetch, call=call) if (exchange.http_status or 0) < 300 else None
    return functools.partial(_write_call, call=call, content=entries.prepare(call), site=exchange.call_site)


def _write_call(batch: Batch, call: Call, content: Content | None, site: CallSite | None) -> None:
    call.span = local.admit(batch, call.span, site)
    placed = loops.place(batch, call)
    strays.adopt(batch, placed)
    span, round_before = placed.span, placed.previous.span_id if placed.previous else None
    entry = entries.locate(batch, call, content, InRun(span, round_before))
    if content:
        span.findings = review(batch, call, content.sent, round_before, entry) or []
    loops.store(batch, call, placed)
    if entry:
        entries.append(batch, entry, span)
    reported.note_seen(batch, call.span)


def _write_fetch(batch: Batch, call: Call) -> None:
    if span := fetches.update(batch, call):
        entries.append_fetched(batch, call, span)


def _span(
    exchange: Exchange, format: str, prompt: Prompt, answer: Answer, first_token_at: float | None
) -> SpanRecord:
    attempts = [_attempt(failed, wire.read_response(failed)[0]) for failed in exchange.earlier]
    attempts.append(last := _attempt(exchange, answer))
    provider = provider_for(exchange.url, format, conf.current().providers)
    models = [clip(mask_text(model), 200) for model in (answer.model, prompt.model) if model]
    site = exchange.call_site
    attributes: dict[str, Any] = {
        "callSite": site and str(site),
        "function": site and site.function,
        "format": format,
        "requestedModel": prompt.model and models[-1],
        "responseId": answer.id and clip(answer.id, 200),
        "finishReason": answer.finish_reason and clip(answer.finish_reason, 100),
        "timeToFirstToken": first_token_at and elapsed_ms(exchange.started_at, first_token_at),
        "streamed": prompt.stream or None,
        "truncated": answer.truncated or None,
        "maxTokens": _output_limit(prompt.parameters) if answer.truncated else None,
        "pending": answer.pending or None,
        "providerCompactions": answer.compactions or None,
        # A stream that broke off has reported, at best, the counts that it opened with.
        "usagePartial": (answer.status is None and answer.tokens is not None) or None,
        "unreadable": prompt.unreadable or (answer.unreadable if exchange.ending == "eof" else None),
    }
    span = SpanRecord(
        *("", exchange.span_id, "", "model", last.status, attempts[0].started_at, last.ended_at),
        provider=provider,
        model=models[0] if models else None,
        error=last.error,
        attempts=attempts,
        attributes={name: value for name, value in attributes.items() if value is not None},
    )
    if provider == "aws" or format.startswith("bedrock"):
        note_options(answer, prompt, dict(wire.request_headers(exchange)))
    price_call(span, answer, models, exchange.url)
    return owned(span, exchange.scope, exchange.parent)


def _output_limit(parameters: dict[str, Any]) -> int | None:
    groups = (parameters, *(value for value in parameters.values() if isinstance(value, dict)))
    given = (value for group in groups for name, value in group.items() if _OUTPUT_LIMIT.search(name))
    return next((value for value in given if type(value) is int and value > 0), None)


def _attempt(exchange: Exchange, answer: Answer) -> Attempt:
    status, error = wire.outcome(exchange, answer)
    return Attempt(exchange.started_at, wire.ended_at(exchange, answer), status, exchange.http_status, error)
