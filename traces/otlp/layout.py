"""The fields of an outgoing request, which both encodings share. They go by their names in protobuf."""

from collections.abc import Callable
from typing import Any, NamedTuple

from traces.otlp.spans import Attributes, Event, Group, OtlpSpan

Fields = dict[str, Any]

_SCALARS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


class Layout(NamedTuple):
    """Takes how an encoding writes an id, which it is given in hex, and a 64-bit integer."""

    id: Callable[[str], object]
    int64: Callable[[int], object]

    def request(self, group: Group) -> Fields:
        scope = {"scope": {"name": group.scope}, "spans": [self._span(span) for span in group.spans]}
        resource = {"attributes": self._pairs(group.resource)}
        return {"resource_spans": [{"resource": resource, "scope_spans": [scope]}]}

    def _span(self, span: OtlpSpan) -> Fields:
        return {
            "trace_id": self.id(span.trace_id),
            "span_id": self.id(span.span_id),
            "parent_span_id": self.id(span.parent_id),
            "name": span.name,
            "kind": span.kind,
            "start_time_unix_nano": self.int64(span.start_ns),
            "end_time_unix_nano": self.int64(span.end_ns),
            "attributes": self._pairs(span.attributes),
            "events": [self._event(event) for event in span.events],
            "status": {"code": span.status_code, "message": span.status_message},
        }

    def _event(self, event: Event) -> Fields:
        at = self.int64(event.time_ns)
        return {"name": event.name, "time_unix_nano": at, "attributes": self._pairs(event.attributes)}

    def _pairs(self, attributes: Attributes) -> list[Fields]:
        return [{"key": key, "value": self._value(value)} for key, value in attributes.items()]

    def _value(self, value: Any) -> Fields:
        if isinstance(value, list):
            return {"array_value": {"values": [self._value(item) for item in value]}}
        return {_SCALARS[type(value)]: self.int64(value) if type(value) is int else value}
