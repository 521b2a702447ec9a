"""A run as spans in OpenTelemetry's GenAI conventions."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from traces.formats.jsontext import dumps
from traces.formats.values import shown
from traces.otlp.spans import KIND_CLIENT, KIND_INTERNAL, STATUS_ERROR, Attributes, Event, OtlpSpan
from traces.runs.records import SpanRecord
from traces.runs.tree import Node
from traces.runs.usage import Usage
from traces.store.batch import storable

_STATUS_OK = 1
_OPERATIONS = {"agent": "invoke_agent", "workflow": "invoke_workflow", "tool": "execute_tool"}
_PROVIDERS = {
    "aws": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google": "gcp.gen_ai",
    "mistral": "mistral_ai",
}
# Attributes that are Warlock's own. Those that the app gave may hold anything, so they count as content.
_OWN = (
    *("round", "inferred", "implicit", "origin", "consent", "undispatched"),
    *("truncated", "usagePartial", "costOmits", "costAssumes", "callSite"),
)
_RENAMED = {
    "requestedModel": "gen_ai.request.model",
    "responseId": "gen_ai.response.id",
    "streamed": "gen_ai.request.stream",
    "callId": "gen_ai.tool.call.id",
}
_TRANSLATED = frozenset(
    {*_OWN, *_RENAMED, "finishReason", "timeToFirstToken", "askedAt", "format", "function"}
)


def spans_of(root: Node, content: bool) -> Iterator[tuple[Node, OtlpSpan]]:
    """Each span of the run, children first. `content` adds the attributes that the app gave."""
    records = [node.span for node in root.walk()]
    shared = {
        "warlock.run.id": root.span.trace_id,
        "warlock.request.id": next(filter(None, (span.request_id for span in records)), None),
        "gen_ai.conversation.id": next(filter(None, (span.session_id for span in records)), None),
    }
    shared["session.id"] = shared["gen_ai.conversation.id"]
    yield from _descend(root, "", shared, content)


def _descend(
    node: Node, parent_id: str, shared: Attributes, content: bool
) -> Iterator[tuple[Node, OtlpSpan]]:
    span = _span(node, parent_id, shared, content)
    for child in node.children:
        yield from _descend(child, span.span_id, shared, content)
    yield node, span


def _hex(id: str, digits: int, within: str = "") -> str:
    """Warlock's own ids are valid in OTLP. Any other is hashed, the same way each time."""
    if len(id) == digits and re.fullmatch("(?!0+$)[0-9a-f]+", id):
        return id
    return xxh3_128_hexdigest(dumps([within, id]))[:digits]


def with_attributes(span: OtlpSpan, attributes: Attributes) -> OtlpSpan:
    return replace(span, attributes=span.attributes | _plain(attributes))


def _span(node: Node, parent_id: str, shared: Attributes, content: bool) -> OtlpSpan:
    record = node.span
    operation = _operation(node)
    attributes = {
        **shared,
        "gen_ai.operation.name": operation,
        **({f"gen_ai.{record.type}.name": record.name} if record.type in _OPERATIONS else {}),
        **{name: record.attributes.get(own) for own, name in _RENAMED.items()},
        **{f"warlock.{name}": record.attributes.get(name) for name in _OWN},
        "warlock.status": record.status,
        "error.type": (record.error.type if record.error else "_OTHER")
        if record.status == "failed"
        else None,
    }
    if content:
        given = record.attributes.items()
        attributes |= {f"warlock.attributes.{key}": value for key, value in given if key not in _TRANSLATED}
    if node.is_call:
        attributes |= _call_attributes(record)
    # Backends add a trace's usage up, so a parent may carry only what no child does.
    if usage := record.usage if node.is_call or not any(child.usage for child in node.children) else None:
        attributes |= _usage_attributes(usage)
    subject = attributes["gen_ai.request.model"] or "" if node.is_call else record.name
    return OtlpSpan(
        _hex(record.trace_id, 32),
        _hex(record.span_id, 16, record.trace_id),
        parent_id,
        storable(f"{operation or ''} {subject}".strip()),
        *(_nanoseconds(record.started_at), _nanoseconds(record.ended_at)),
        _plain(attributes),
        _events(record),
        {"completed": _STATUS_OK, "failed": STATUS_ERROR}.get(record.status, 0),
        storable(record.error.message) if record.error and record.status == "failed" else "",
        KIND_CLIENT if node.is_call else KIND_INTERNAL,
    )


def _operation(node: Node) -> str | None:
    if not node.is_call:
        return _OPERATIONS.get(node.span.type)
    format = str(node.span.attributes.get("format"))
    if "embed" in format:
        return "embeddings"
    if format.endswith(("completions", "generate")):
        return "text_completion"
    return "generate_content" if format == "gemini" else "chat"


def _call_attributes(call: SpanRecord) -> Attributes:
    reason, first_token_ms = call.attributes.get("finishReason"), call.attributes.get("timeToFirstToken")
    return {
        "gen_ai.provider.name": _PROVIDERS.get(call.provider or "", call.provider),
        "gen_ai.request.model": call.attributes.get("requestedModel") or call.model,
        "gen_ai.response.model": call.model if call.status != "failed" else None,
        "gen_ai.response.finish_reasons": reason and [shown(reason)],
        "gen_ai.response.time_to_first_chunk": first_token_ms / 1000
        if isinstance(first_token_ms, int | float)
        else None,
    }


def _usage_attributes(usage: Usage) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": usage.whole_prompt,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "gen_ai.usage.cost": usage.cost and float(usage.cost.total),
    }


def _events(record: SpanRecord) -> list[Event]:
    events = [
        Event(
            "warlock.retry",
            _plain(
                {
                    "http.response.status_code": tried.http_status,
                    "error.type": tried.error and tried.error.type,
                }
            ),
            _nanoseconds(tried.ended_at),
        )
        for tried in record.attempts[:-1]
    ]
    if error := record.error:
        raised = {"exception.type": error.type, "exception.message": error.message}
        events.append(Event("exception", _plain(raised), _nanoseconds(record.ended_at)))
    return events


def _nanoseconds(at: float) -> int:
    return min(round(at * 1e6) * 1000, 2**63 - 1)


def _plain(attributes: Attributes) -> Attributes:
    return {storable(name): _value(value) for name, value in attributes.items() if value is not None}


def _value(value: Any) -> Any:
    """Backends take scalars and lists of text. The rest goes as JSON."""
    if type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64):
        return value
    if type(value) is list and all(type(item) is str for item in value):
        return [storable(item) for item in value]
    return storable(shown(value))
