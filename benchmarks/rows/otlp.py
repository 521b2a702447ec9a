"""How many spans a second go from an OTLP request to being queryable."""

import time
from collections import Counter, defaultdict

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.client import fetch, phoenix_spans, warlock_api, warlock_runs
from benchmarks.inputs import MODEL, Inputs
from benchmarks.lab import Turns

ROUNDS = 3
STEPS = ("LLM", "TOOL", "LLM", "TOOL", "AGENT")  # A root ends, and so is sent, last.
TRACES_A_REQUEST = 100
PROTOBUF = "application/x-protobuf"


def spans_a_second(lab, result):
    traces = lab.volume(200)
    result.title = f"OTLP spans until queryable, {traces * len(STEPS):,} at a time"
    warlock = lab.warlock_server("serve")
    # For each tool: its server, its route, and how many spans can be read.
    servers = {"warlock": (warlock, "/__warlock/v1/traces", lambda: warlock_runs(warlock) * len(STEPS))}
    if lab.chosen("phoenix"):
        servers["phoenix"] = (lab.phoenix, "/v1/traces", lambda: phoenix_spans(lab.phoenix))
    inputs, rates, sent = Inputs(), defaultdict(list), Counter()
    turns = Turns(servers, lab.options.budget / 2, result, minimum=2)
    for count in [10, *[traces] * lab.samples(ROUNDS)]:
        bodies = [
            _body(inputs, min(TRACES_A_REQUEST, count - done)) for done in range(0, count, TRACES_A_REQUEST)
        ]
        for tool in turns:
            sent[tool] += count * len(STEPS)
            rates[tool].append(count * len(STEPS) / _seconds(*servers[tool], bodies, sent[tool]))
    for tool in servers:
        result.add(tool, "spans", "a second", rates[tool][1:])
        found = _warlock_spans(warlock) if tool == "warlock" else phoenix_spans(lab.phoenix)
        result.check(tool, {"spans": sent[tool]}, {"spans": found})
    result.beat("spans", 20, more=True)


def _seconds(server, route, readable, bodies, expected):
    started = time.perf_counter()
    for body in bodies:
        fetch(server.port, route, body, PROTOBUF)
    server.wait_until(lambda: readable() >= expected, pause_s=0.02)
    return time.perf_counter() - started


def _warlock_spans(server):
    pages = (warlock_api(server, f"ai?limit=200&offset={n}") for n in range(0, warlock_runs(server), 200))
    return sum(1 + run["calls"] + run["toolCalls"] for page in pages for run in page["runs"])


def _body(inputs, traces):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for _ in range(traces):
        trace, root, now = inputs.random.randbytes(16), inputs.random.randbytes(8), time.time_ns()
        for step, kind in enumerate(STEPS):
            span = spans.add(trace_id=trace, name=kind.lower(), end_time_unix_nano=now + (step + 1) * 10**6)
            if kind == "AGENT":
                span.span_id, span.start_time_unix_nano = root, now
            else:
                span.span_id, span.parent_span_id = inputs.random.randbytes(8), root
                span.start_time_unix_nano = now + step * 10**6
            for key, value in {"openinference.span.kind": kind, **_attributes(inputs, kind)}.items():
                span.attributes.add(
                    key=key, value={"int_value" if type(value) is int else "string_value": value}
                )
    return request.SerializeToString()


def _attributes(inputs, kind):
    """In OpenInference's convention, which is Phoenix's own."""
    if kind != "LLM":
        name = {"tool.name": "look_up"} if kind == "TOOL" else {}
        return name | {"input.value": inputs.prose(80), "output.value": inputs.prose(200)}
    return {
        "llm.provider": "openai",
        "llm.model_name": MODEL,
        "llm.token_count.prompt": inputs.random.randrange(50, 900),
        "llm.token_count.completion": inputs.random.randrange(20, 200),
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": inputs.prose(200),
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": inputs.prose(200),
    }
