from traces.context import Scope
from traces.runs.records import SpanRecord
from traces.spans import Span


def owned(record: SpanRecord, scope: Scope | None, parent: Span | None) -> SpanRecord:
    """Fill in what a span inherits from the request or job, and from the span that it began in."""
    if scope:
        record.request_id = scope.request_id or record.request_id
        record.record_id, record.client_request_id = scope.record_id, scope.client_request_id
        record.route = scope.route()
    if parent:
        record.trace_id, record.parent_id = parent.trace_id, parent.span_id
        record.request_id = parent.request_id or record.request_id
        record.session_id = record.session_id or parent.session_id
    return record
