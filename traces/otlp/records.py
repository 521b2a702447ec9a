"""Makes a run's span of a reported one. It copies named facts only, so content can't come along."""

import functools
import re
from decimal import Decimal
from typing import Any, get_args

from traces import conf
from traces.formats.finishing import conclude
from traces.formats.jsontext import whole_characters
from traces.formats.neutral import Answer, Error, Part, Tokens
from traces.formats.reading import read_answer
from traces.formats.values import as_count, as_list, as_text, as_word, objects, positive_counts, shown
from traces.ingest.pricing import price_call
from traces.masking import mask_text
from traces.otlp.conventions import event_body, facts_of, structured, type_of
from traces.otlp.spans import STATUS_ERROR, Attributes, Group, OtlpSpan
from traces.runs.omissions import MAX_NAMED
from traces.runs.providers import provider_for
from traces.runs.records import SpanRecord, safe_error
from traces.runs.reported import PLAIN
from traces.runs.usage import usage_of
from traces.shapes import Status
from traces.snapshot import clip

MAX_LABEL = 200

_LARGE_EVENTS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
_CANCELLATIONS = ("CancelledError", "AbortError", "APIUserAbortError", "GeneratorExit", "KeyboardInterrupt")
# Facts that are named for a unit of `Tokens.billable`.
_BILLABLE = frozenset(
    {
        "cache_audio_read_tokens",
        "cache_write_1h_tokens",
        "compaction",
        "input_audio_tokens",
        "output_audio_tokens",
    }
)
_ID_IN_BODY = re.compile(r'\{\s*"id"\s*:\s*"([^"\\]{1,200})"')

_masked_name = functools.lru_cache(maxsize=1024)(mask_text)


def record_of(span: OtlpSpan, group: Group) -> SpanRecord:
    attributes = all_attributes(span)
    facts = facts_of(attributes)
    kind = type_of(attributes, facts)
    parent_id = span.parent_id if span.parent_id.strip("0") else None
    started_at = (span.start_ns or span.end_ns) / 1e9
    status, error = _outcome(span, facts)
    record = SpanRecord(
        span.trace_id,
        span.span_id,
        _label(facts.get(kind) if kind in ("agent", "workflow", "tool") else None)
        or _label(span.name)
        or kind,
        *(kind, status, started_at, max(span.end_ns / 1e9, started_at)),
        parent_id=parent_id,
        is_root=parent_id is None,
        request_id=_label(facts.get("request_id")),
        session_id=_label(facts.get("session") or group.resource.get("session.id"), 500),
        error=error,
        attributes={
            "reported": True,
            "service": _label(group.resource.get("service.name")),
            "instrumentation": _label(group.scope),
            **(_plain_attributes(facts) if kind == PLAIN else {"callId": _label(facts.get("call_id"))}),
        },
    )
    if kind == "model":
        _describe_call(record, span, attributes, facts)
    elif kind != PLAIN and (tokens := _tokens(facts)):
        record.usage = usage_of(tokens, None)
    record.attributes = {name: value for name, value in record.attributes.items() if value is not None}
    return record


def all_attributes(span: OtlpSpan) -> Attributes:
    """The span's own, over those that it keeps in an event because they are large."""
    held = [event.attributes for event in span.events if event.name in _LARGE_EVENTS]
    if not held:
        return span.attributes
    return {name: value for source in (*reversed(held), span.attributes) for name, value in source.items()}


def _label(value: Any, limit: int = MAX_LABEL) -> str | None:
    if type(value) is int:
        value = str(value)
    if not value or type(value) is not str:
        return None
    return _masked_name(value) if len(value) <= MAX_LABEL else clip(mask_text(value[: 100 * limit]), limit)


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e12 else None


def _plain_attributes(facts: Attributes) -> Attributes:
    return {
        "httpMethod": _label(facts.get("http_method")),
        "httpRoute": _label(facts.get("http_route")),
        "httpStatus": as_count(facts.get("http_status")),
        "server": _label(facts.get("host")),
        "database": _label(facts.get("database")),
    }


def _outcome(span: OtlpSpan, facts: Attributes) -> tuple[Status, Error | None]:
    stated: Any = facts.get("status")
    if span.status_code != STATUS_ERROR and "error_type" not in facts:
        return stated if stated in get_args(Status) else "completed", None
    raised = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    kind = as_word(raised.get("exception.type")) or _label(facts.get("error_type")) or "Error"
    error = safe_error(kind, as_text(raised.get("exception.message")) or span.status_message)
    return "cancelled" if kind.endswith(_CANCELLATIONS) else "failed", error


def _describe_call(record: SpanRecord, span: OtlpSpan, attributes: Attributes, facts: Attributes) -> None:
    requested, seconds = _label(facts.get("requested_model")), _amount(facts.get("first_token_s"))
    record.model = _label(facts.get("model")) or requested
    url = _address(facts)
    record.provider = _provider(facts, attributes, url)
    reason = _label(_finish_reason(span, attributes, facts), 100)
    record.attributes |= {
        "requestedModel": requested,
        "responseId": _label(facts.get("response_id") or _id_in_body(attributes)),
        "finishReason": reason,
        "timeToFirstToken": _amount(facts.get("first_token_ms"))
        if seconds is None
        else round(seconds * 1000, 3),
        "streamed": facts.get("streamed") is True or None,
    }
    _price(record, attributes, facts, url)
    if reason:
        conclude(answer := Answer(finish_reason=reason))
        record.attributes["truncated"] = answer.truncated or None
        if record.status == "completed" and answer.status:
            record.status = answer.status


def _finish_reason(span: OtlpSpan, attributes: Attributes, facts: Attributes) -> Any:
    """The first choice's."""
    if reasons := as_list(structured(facts.get("finish_reason"))):
        return reasons[0]
    choices = objects(structured(attributes.get("gen_ai.output.messages")))
    choices += [event_body(event.attributes) for event in span.events if event.name == "gen_ai.choice"]
    return choices[0].get("finish_reason") if choices else None


def _id_in_body(attributes: Attributes) -> str | None:
    """OpenInference has no attribute for a response's id, but keeps the provider's response whole."""
    found = _ID_IN_BODY.match(as_text(attributes.get("output.value")))
    whole = found and "openinference.span.kind" in attributes and '"usage"' in found.string
    return found[1] if found and whole else None


def _address(facts: Attributes) -> str:
    host, port = _label(facts.get("host")), as_count(facts.get("port"))
    if host and "[" not in host and host.count(":") > 1:
        host = f"[{host}]"
    return _label(facts.get("base_url")) or (f"https://{host}{f':{port}' if port else ''}/v1" if host else "")


def _provider(facts: Attributes, attributes: Attributes, url: str) -> str | None:
    """Instrumentation names the SDK's maker whoever serves the call, so a reported address decides."""
    named = (_label(facts.get("provider")) or "").strip().lower()
    if "ai.operationId" in attributes:
        named = named.partition(".")[0]  # such as openai.chat
    if url and named in ("", "openai", "anthropic"):
        return provider_for(url, "", conf.current().providers)
    return named or None


def _tokens(facts: Attributes) -> Tokens | None:
    input, output, cached, written, reasoning, total = (
        as_count(facts[name]) if name in facts else None
        for name in ("input", "output", "cached", "cache_write", "reasoning", "total")
    )
    if input is None and output is None:
        return None
    # The conventions count cache tokens as input, but some senders pass on Anthropic's figures as they are.
    cache = (cached or 0) + (written or 0)
    apart = cache and (cache > (input or 0) or total == (input or 0) + (output or 0) + cache)
    return Tokens(not apart, input, output, cached, written, reasoning)


def _price(record: SpanRecord, attributes: Attributes, facts: Attributes, url: str) -> None:
    if (tokens := _tokens(facts)) is None:
        return
    if not _BILLABLE.isdisjoint(facts):
        tokens.billable = positive_counts(**{unit: facts.get(unit) for unit in _BILLABLE})
    if "guardrail" in facts:
        tokens.billable["guardrails"] = 1
    dollars = _amount(facts.get("cost"))
    answer = Answer(
        parts=_hosted_uses(attributes),
        tokens=tokens,
        reported_cost=None if dollars is None else Decimal(repr(dollars)),
        service_tier=_label(facts.get("service_tier")),
    )
    models = [name for name in (record.model, record.attributes["requestedModel"]) if name]
    price_call(record, answer, models, url)
    # Another Warlock sends its cost, which would pass for the provider's whole one.
    if "cost_assumes" in facts:
        record.attributes["costAssumes"] = _label(facts["cost_assumes"])
    if "cost_omits" in facts:
        fees = as_list(structured(facts["cost_omits"]))[:MAX_NAMED]
        record.attributes["costOmits"] = list(filter(None, map(_label, fees))) or None
    if facts.get("usage_partial") is True:
        record.attributes["usagePartial"] = True


def _hosted_uses(attributes: Attributes) -> list[Part]:
    """The answer's parts, if it may have used a tool of the provider's. Most answers need no decoding."""
    text = shown(attributes.get("gen_ai.output.messages"))
    if "tool_call_response" not in text and "server_tool_call" not in text:
        return []
    return read_answer("opentelemetry", 200, "", whole_characters(text).encode()).parts
