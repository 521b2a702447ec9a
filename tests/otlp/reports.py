"""Builds OTLP requests by the protocol's own schema, without Warlock's encoders."""

import base64
import itertools
import json

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

JSON, PROTOBUF = "application/json", "application/x-protobuf"
TRACE = "5b8efff798038103d269b633813fc60c"
START_NS = 1_790_000_000 * 10**9  # Long ago, which must not make retention drop what has just come.
IDS = ("traceId", "spanId", "parentSpanId")

_numbers = itertools.count(1)


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    field = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}.get(type(value))
    return {field: str(value) if type(value) is int else value} if field else {}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(name, attributes=None, *, parent=None, trace=TRACE, at=0.0, lasts=1.0, events=(), **fields):
    return {
        "traceId": parent["traceId"] if parent else trace,
        "spanId": f"{next(_numbers):016x}",
        **({"parentSpanId": parent["spanId"]} if parent else {}),
        "name": name,
        "startTimeUnixNano": str(START_NS + round(at * 1e9)),
        "endTimeUnixNano": str(START_NS + round((at + lasts) * 1e9)),
        "attributes": pairs(attributes or {}),
        "events": [{"name": name, "attributes": pairs(values)} for name, values in events],
        **fields,
    }


def chat(attributes=None, *, tokens=(100, 20), **options):
    usage = dict(zip(("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"), tokens, strict=False))
    base = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o",
    }
    return span("chat gpt-4o", base | usage | (attributes or {}), **options)


def agent(attributes=None, **options):
    base = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    return span("invoke_agent support", base | (attributes or {}), **{"lasts": 10, **options})


def tool(attributes=None, **options):
    base = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup"}
    return span("execute_tool lookup", base | (attributes or {}), **options)


def request(*spans):
    resource = {"attributes": pairs({"service.name": "checkout"})}
    scope = {"scope": {"name": "tests"}, "spans": list(spans)}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


def encode(spans, content_type=JSON):
    if content_type == JSON:
        return json.dumps(request(*spans)).encode()
    spans = [dict(entry) for entry in spans]
    for entry in spans:
        entry.update({id: base64.b64encode(bytes.fromhex(entry[id])).decode() for id in IDS if id in entry})
    return json_format.ParseDict(request(*spans), ExportTraceServiceRequest()).SerializeToString()


def post(warlock, body, content_type=JSON, **headers):
    return warlock.send("POST", "/v1/traces", data=body, content_type=content_type, headers=headers)


def report(warlock, *spans, content_type=JSON):
    response = post(warlock, encode(spans, content_type), content_type)
    assert (response.status_code, response.content) == (200, b"{}" if content_type == JSON else b"")


def total(warlock):
    return warlock.get("/api/ai")["aggregate"]["usage"].get("total")


def stored_bytes(warlock):
    warlock.flush()
    return b"".join(file.read_bytes() for file in warlock.data_dir.glob("warlock.sqlite3*"))
