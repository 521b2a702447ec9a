"""Stores a call that only a framework saw."""

import functools
from typing import Any

from traces import conf
from traces.callsite import CallSite
from traces.capture.model_calls import ModelCall, Reply
from traces.context import new_id
from traces.formats.finishing import conclude
from traces.formats.jsontext import dumps
from traces.formats.neutral import Answer, Part, Tokens
from traces.formats.reading import read_answer
from traces.formats.values import positive_counts
from traces.ingest import local
from traces.ingest.loops import round_name
from traces.ingest.owners import owned
from traces.ingest.pricing import price_call
from traces.masking import mask_text, mask_value
from traces.runs.providers import provider_for
from traces.runs.records import SpanRecord, safe_error
from traces.snapshot import clip, text_of
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.spans import read_spans
from traces.store.writer import Write
from traces.times import elapsed_ms


def prepare_reported(call: ModelCall) -> Write:
    reply, answer = call.reply, _answer(call.reply)
    models = [clip(mask_text(model), 200) for model in (answer.model, call.model) if model]
    provider = text_of(reply.provider or call.provider)
    if reply.url:  # A local server that speaks OpenAI's format does not have OpenAI's prices.
        provider = provider_for(reply.url, "", conf.current().providers)
    # A framework returns normally from an answer that the provider stopped.
    status = (answer.status or call.status) if call.status == "completed" else call.status
    error = call.error or (answer.error and (answer.error.type, answer.error.message))
    attributes: dict[str, Any] = {
        "reportedBy": call.framework,
        "callSite": call.call_site and str(call.call_site),
        "function": call.call_site and call.call_site.function,
        "requestedModel": call.model and models[-1],
        "responseId": answer.id,
        "finishReason": answer.finish_reason,
        "timeToFirstToken": call.first_token_at and elapsed_ms(call.started_at, call.first_token_at),
        "truncated": answer.truncated or None,
        "usagePartial": (status in ("failed", "cancelled") and answer.tokens is not None) or None,
        "round": call.round,
    }
    span = SpanRecord(
        *(new_id(16), call.span_id, "", "model", status),
        *(call.started_at, call.ended_at or call.started_at),
        provider=provider,
        model=models[0] if models else None,
        error=error and safe_error(*error),
        attributes=mask_value({name: value for name, value in attributes.items() if value is not None}),
    )
    price_call(span, answer, models, reply.url or "")
    tools = [part for part in answer.parts if part.kind == "tool_call"]
    span.name = round_name(call.round, tools, span.status, truncated=span.is_truncated)
    return functools.partial(_write, span=owned(span, call.scope, call.parent), site=call.call_site)


def _answer(reply: Reply) -> Answer:
    if isinstance(reply.anthropic, list):
        return read_answer("anthropic", 200, "text/event-stream", b"".join(reply.anthropic))
    if reply.anthropic is not None:
        return read_answer("anthropic", 200, "application/json", dumps(reply.anthropic))
    counts: dict[str, Any] = {name: count for name, count in reply.counts.items() if type(count) is int}
    answer = Answer(
        id=text_of(reply.id),
        model=text_of(reply.model),
        parts=[
            *(Part("hosted_call", name=text_of(name)) for name in reply.hosted_tools),
            *(Part("tool_call", name=text_of(name)) for name in reply.tools),
        ],
        finish_reason=text_of(reply.finish_reason),
        tokens=Tokens(True, **counts, billable=positive_counts(**reply.billable)) if counts else None,
        service_tier=text_of(reply.service_tier),
    )
    if answer.finish_reason:
        conclude(answer)
    return answer


def _write(batch: Batch, span: SpanRecord, site: CallSite | None) -> None:
    span = local.admit(batch, span, site)
    if not _was_on_the_wire(batch, span):
        alone = span.parent_id is None
        batch.collector(Runs).add(span, finishes=alone, starts=alone)


def _was_on_the_wire(batch: Batch, span: SpanRecord) -> bool:
    """A model that sends from a thread of its own loses the context, so only the answer's id links the two."""
    response_id = span.attributes.get("responseId")
    return any(
        "reportedBy" not in other.attributes and span.started_at <= other.started_at <= span.ended_at
        for other in (read_spans(batch, "response_id", [response_id]) if response_id else [])
    )
