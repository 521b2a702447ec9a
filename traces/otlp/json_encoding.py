"""OTLP in JSON. Unlike protobuf's own JSON, it has ids in hex. Unknown fields are ignored, and null is absent."""

from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec

from traces.formats.jsontext import dumps, loads
from traces.otlp.layout import Layout
from traces.otlp.spans import (
    STATUS_ERROR,
    Attributes,
    Encoding,
    Event,
    Group,
    Malformed,
    OtlpSpan,
    Rejected,
    TooLarge,
    check_count,
    deeper,
)

T = TypeVar("T")

MAX_OBJECTS = 2_000_000  # Each takes far more memory than its two bytes of text.

_LAYOUT = Layout(id=str, int64=str)

Nanoseconds = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Map | None" = None


class _Pair(_Message):
    key: str | None = None
    value: _Value | None = None


class _Array(_Message):
    values: list[_Value] | None = None


class _Map(_Message):
    values: list[_Pair] | None = None


class _Named(_Message):
    """An event, a scope or a resource."""

    name: str | None = None
    attributes: list[_Pair] | None = None
    time_unix_nano: Nanoseconds = None


class _Status(_Message):
    code: int | str | None = None
    message: str | None = None


class _Span(_Message):
    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: Nanoseconds = None
    end_time_unix_nano: Nanoseconds = None
    attributes: list[_Pair] | None = None
    events: list[_Named] | None = None
    status: _Status | None = None


class _ScopeSpans(_Message):
    scope: _Named | None = None
    spans: list[_Span] | None = None


class _ResourceSpans(_Message):
    resource: _Named | None = None
    scope_spans: list[_ScopeSpans] | None = None


class _Request(_Message):
    resource_spans: list[_ResourceSpans] | None = None


class _PartialSuccess(_Message):
    rejected_spans: int | None = None
    error_message: str | None = None


class _Response(_Message):
    partial_success: _PartialSuccess | None = None


def _decode(body: bytes, kind: type[T]) -> T:
    if body.count(b"{") + body.count(b"[") > MAX_OBJECTS:
        raise TooLarge(f"A request may hold {MAX_OBJECTS:,} JSON objects and arrays. Send smaller batches.")
    try:
        return msgspec.convert(loads(body), kind, strict=False)
    except ValueError as error:
        raise Malformed(f"The body is not OTLP in JSON: {str(error)[:300]}") from None


def _read_request(body: bytes) -> list[Group]:
    sources = _decode(body, _Request).resource_spans or ()
    check_count(sum(len(scope.spans or ()) for source in sources for scope in source.scope_spans or ()))
    groups = []
    for source in sources:
        resource = _attributes(source.resource.attributes) if source.resource else {}
        groups += [
            Group(resource, (scope.scope or _Named()).name or "", [_span(span) for span in scope.spans])
            for scope in source.scope_spans or ()
            if scope.spans
        ]
    return groups


def _span(span: _Span) -> OtlpSpan:
    status = span.status or _Status()
    return OtlpSpan(
        (span.trace_id or "").lower(),
        (span.span_id or "").lower(),
        (span.parent_span_id or "").lower(),
        span.name or "",
        span.start_time_unix_nano or 0,
        span.end_time_unix_nano or 0,
        _attributes(span.attributes),
        [
            Event(event.name or "", _attributes(event.attributes), event.time_unix_nano or 0)
            for event in span.events or ()
        ],
        STATUS_ERROR if status.code in (STATUS_ERROR, "2", "STATUS_CODE_ERROR") else 0,
        status.message or "",
    )


def _attributes(pairs: list[_Pair] | None, depth: int = 0) -> Attributes:
    return {
        pair.key or "": pair.value and (pair.value.string_value or _value(pair.value, depth))
        for pair in pairs or ()
    }


def _value(value: _Value, depth: int) -> Any:
    if value.array_value:
        depth = deeper(depth)
        return [_value(item, depth) for item in value.array_value.values or ()]
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values, deeper(depth))
    for scalar in msgspec.structs.astuple(value):
        if scalar is not None:
            return scalar
    return None


def _write_request(group: Group) -> bytes:
    return dumps(_renamed(_LAYOUT.request(group)))


def _renamed(fields: Any) -> Any:
    """Every key is a field's name, since an attribute's own name is the value of its `key`."""
    if type(fields) is dict:
        return {_camel(name): _renamed(value) for name, value in fields.items()}
    return [_renamed(item) for item in fields] if type(fields) is list else fields


@cache
def _camel(name: str) -> str:
    return name[0] + name.title().replace("_", "")[1:]


def _read_response(body: bytes) -> Rejected:
    partial = _decode(body, _Response).partial_success or _PartialSuccess()
    return Rejected(partial.rejected_spans or 0, partial.error_message or "")


def _write_response(rejected: Rejected) -> bytes:
    partial = {"rejectedSpans": str(rejected.spans), "errorMessage": rejected.reason}
    return dumps({"partialSuccess": partial} if rejected.spans else {})


def _write_status(message: str) -> bytes:
    return dumps({"message": message})


ENCODING = Encoding(_read_request, _write_request, _read_response, _write_response, _write_status)
