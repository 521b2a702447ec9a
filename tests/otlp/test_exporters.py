"""The stock exporters, against real servers."""

import json

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.otlp.reports import JSON, TRACE, chat, encode
from tests.support.api import spans
from tests.support.processes import run
from tests.support.servers import Server, serve
from tests.support.waiting import free_port

CALL = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 20,
    "gen_ai.response.finish_reasons": ["stop"],
}
SENDER = """
import sys, django, traces
from django.conf import settings
settings.configure(DEBUG=True, INSTALLED_APPS=["traces"], WARLOCK={"OTLP_OUTPUT": sys.argv[1]})
django.setup()
with traces.run("nightly"):
    pass
from traces.otlp import output
output.EXIT_WAIT_S = 30
"""


@pytest.fixture(scope="module", params=["runserver", "gunicorn", "daphne"])
def server(request, tmp_path_factory):
    with serve(request.param, data_dir=tmp_path_factory.mktemp("otlp")) as server:
        yield server


def assert_stored(server, trace_id):
    """No waiting: the exporter has had its 200."""
    found = server.run(trace_id)
    assert [(span["type"], span["status"]) for span in spans(found)] == [
        ("agent", "completed"),
        ("model", "completed"),
        ("tool", "failed"),
    ]
    assert (found["usage"]["total"], spans(found, "tool")[0]["error"]["message"]) == (120, "no such order")


def export_from_python(endpoint, compression=Compression.NoCompression):
    """Report a run span by span, children first, and return its id."""
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(endpoint, compression=compression)))
    step = provider.get_tracer("tests").start_as_current_span
    with step("support", attributes={"openinference.span.kind": "AGENT"}) as root:
        with step("chat", attributes=CALL):
            pass
        with pytest.raises(ValueError), step("lookup", attributes={"openinference.span.kind": "TOOL"}):
            raise ValueError("no such order")
    provider.shutdown()
    return f"{root.get_span_context().trace_id:032x}"


@pytest.mark.parametrize("compression", list(Compression))
def test_the_python_exporter(server, compression):
    assert_stored(server, export_from_python(f"{server.dashboard}/v1/traces", compression))


def test_the_node_exporters(server, node_project):
    done = run("node", "otlp.mjs", f"{server.dashboard}/v1/traces", json.dumps(CALL), cwd=node_project)
    trace_ids = done.stdout.split()
    assert len(trace_ids) == 4
    for trace_id in trace_ids:
        assert_stored(server, trace_id)


def test_a_body_in_chunks(server):
    body = encode([chat()])
    chunks = iter([body[:10], body[10:]])
    response = server.http.post(
        f"{server.dashboard}/v1/traces", content=chunks, headers={"Content-Type": JSON}
    )
    assert (response.status_code, server.run(TRACE)["usage"]["total"]) == (200, 120)


def test_the_installed_package_takes_spans_and_sends_them(installed, tmp_path):
    outside, port = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}, free_port()
    command = [installed / "warlock", "serve", "--port", port, "--data-dir", tmp_path / "receiver"]
    with Server(*command, port=port, **outside) as server:
        server.wait_for_port(port)
        assert_stored(server, export_from_python(f"{server.dashboard}/v1/traces"))
        run(installed / "python", "-c", SENDER, server.dashboard, **outside)
        assert [found["name"] for found in server.runs()] == ["nightly", "support"]
