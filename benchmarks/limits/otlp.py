"""Spans sent over OTLP."""

import gzip
import json

from benchmarks.limits.app import exchange
from benchmarks.limits.probe import CUT, REFUSED, WHOLE, Probes, marked

probes = Probes()

VALUES = "Protobuf fields, or JSON objects and arrays, in an OTLP request"
CHAT = {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}


def _span(number, attributes=(CHAT,), *, trace=1, parent=0, name="chat"):
    ids = {"traceId": f"{trace:032x}", "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}"}
    return ids | {"name": name, "startTimeUnixNano": str(179 * 10**16 + number), "attributes": attributes}


def _request(spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, separators=(",", ":")).encode()


def _report(app, body, **headers):
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): text for name, text in headers.items()
    }
    status = app.send("/__warlock/v1/traces", body, headers).status
    return {200: WHOLE, 400: REFUSED, 413: REFUSED}.get(status, str(status))


def _field(number, data):
    """In protobuf, with a length of four bytes."""
    length = [len(data) >> shift & 127 for shift in (0, 7, 14, 21)]
    return bytes([number << 3 | 2, *(byte | 128 for byte in length[:3]), length[3]]) + data


@probes.limited("An OTLP request", past=10)
def size(app, size):
    said = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "word " * (size // 5)}]}])
    messages = {"key": "gen_ai.input.messages", "value": {"stringValue": said}}
    outcome = _report(app, _request([_span(1, [CHAT, messages])]))
    return outcome if outcome != WHOLE or app.newest_conversation() else CUT


@probes.limited("An OTLP request", past=500, quick=True)
def compressed(app, size):
    padding = gzip.compress(b" " * 2**20) * (size >> 20)
    return _report(app, gzip.compress(_request([_span(1, trace=2)])) + padding, Content_Encoding="gzip")


@probes.limited("Spans in an OTLP request", past=1.5)
def runs(app, size):
    return _report(app, _request([_span(number, trace=number) for number in range(1, size + 1)]))


@probes.limited(VALUES, past=3)
def json_objects(app, size):
    return _report(app, _request([_span(1, [{}] * size)]))


@probes.limited(VALUES, past=5)
def protobuf_fields(app, size):
    body = _field(1, _field(2, _field(2, b"\x4a\x00" * size)))
    return _report(app, body, Content_Type="application/x-protobuf")


@probes.limited("Nesting in a reported attribute", past=1000, quick=True)
def nesting(app, size):
    value = b'{"arrayValue":{"values":[' * size + b"]}}" * size
    return _report(app, _request([_span(1, [{"key": "deep", "value": "@"}])]).replace(b'"@"', value))


@probes.limited("Spans of a reported run", past=2)
def run_spans(app, size):
    """Each inside the last."""
    if (outcome := _report(app, _request([_span(n, parent=n - 1) for n in range(1, size + 1)]))) != WHOLE:
        return outcome
    app.newest_run()
    return marked(app.read("ai"), "a reported trace had over")


@probes.unlimited(100_000)
def events(app, size):
    details = [
        {"name": "gen_ai.client.inference.operation.details", "attributes": [{"key": f"k{number}"}]}
        for number in range(size)
    ]
    return _report(app, _request([_span(1) | {"events": details}]))


@probes.limited("A name in a reported span", past=50_000, quick=True)
def name(app, size):
    _report(app, _request([_span(1, trace=size, name="x" * size)]))
    return marked(app.read(f"api/ai/runs/{size:032x}"), "…")


@probes.unlimited(10_000)
def span_by_span(app, size):
    """One run, as a `SimpleSpanProcessor` sends it. Nothing flushes or reads meanwhile."""
    for number in range(2, size + 2):
        exchange(app.port, "/__warlock/v1/traces", _request([_span(number, parent=1)]))
    return WHOLE if app.api("ai")["runs"][0]["calls"] == size else CUT
