"""OTLP in protobuf. It needs the `otlp` extra."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from traces.otlp.layout import Layout
from traces.otlp.protobuf_size import check_size
from traces.otlp.spans import (
    Attributes,
    Encoding,
    Event,
    Group,
    Malformed,
    OtlpSpan,
    Rejected,
    check_count,
    deeper,
)

_LAYOUT = Layout(id=bytes.fromhex, int64=int)


def _read_request(body: bytes) -> list[Group]:
    check_size(body)
    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise Malformed("The body is not an ExportTraceServiceRequest in protobuf.") from None
    check_count(sum(len(scope.spans) for source in request.resource_spans for scope in source.scope_spans))
    groups = []
    for source in request.resource_spans:
        resource = _attributes(source.resource.attributes)
        groups += [
            Group(resource, scope.scope.name, [_span(span) for span in scope.spans])
            for scope in source.scope_spans
            if scope.spans
        ]
    return groups


def _span(span: Span) -> OtlpSpan:
    status = span.status
    return OtlpSpan(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        _attributes(span.attributes),
        [
            Event(event.name, _attributes(event.attributes), event.time_unix_nano)
            for event in span.events
            if event.name or event.attributes
        ],
        status.code,
        status.message,
        span.kind,
    )


def _attributes(pairs: Iterable[KeyValue], depth: int = 0) -> Attributes:
    # Most values are text, and asking which kind a value is takes as long as reading it.
    return {pair.key: (value := pair.value).string_value or _value(value, depth) for pair in pairs}


def _value(value: AnyValue, depth: int) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        depth = deeper(depth)
        return [_value(item, depth) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values, deeper(depth))
    if kind == "bytes_value":
        return b64encode(value.bytes_value).decode()
    return kind and getattr(value, kind)


def _write_request(group: Group) -> bytes:
    return bytes(ExportTraceServiceRequest(**_LAYOUT.request(group)).SerializeToString())


def _read_response(body: bytes) -> Rejected:
    try:
        partial = ExportTraceServiceResponse.FromString(body).partial_success
    except DecodeError:
        raise Malformed("The body is not an ExportTraceServiceResponse in protobuf.") from None
    return Rejected(partial.rejected_spans, partial.error_message)


def _write_response(rejected: Rejected) -> bytes:
    partial = ExportTracePartialSuccess(rejected_spans=rejected.spans, error_message=rejected.reason)
    response = ExportTraceServiceResponse(partial_success=partial if rejected.spans else None)
    return bytes(response.SerializeToString())


def _write_status(message: str) -> bytes:
    return bytes(Status(message=message).SerializeToString())


ENCODING = Encoding(_read_request, _write_request, _read_response, _write_response, _write_status)
