import json
import socket

import pytest
from django.core import checks
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import traces
from example.provider import Answer, ToolCall, Usage, error, raw
from tests.otlp.reports import PROTOBUF, chat, post, report, stored_bytes, total
from tests.support.api import spans
from tests.support.processes import run_script
from tests.support.waiting import eventually, free_port
from traces import conf
from traces.otlp import output
from traces.store import status

QUESTION = [{"role": "user", "content": "private question"}]
TOKEN = "Basic cGstbGY6c2stbGY="


class Backend:
    """The scripted provider, standing in for a collector too."""

    def __init__(self, provider):
        self.url, self.replies, self.answers, self._provider = provider.url, [], [], provider
        provider.script = self._answer

    def _answer(self, request):
        if not request.path.endswith("/v1/traces"):
            return self.answers.pop(0) if self.answers else Answer("Hi")
        return self.replies.pop(0) if self.replies else raw(b"", content_type=PROTOBUF)

    @property
    def requests(self):
        return [request for request in self._provider.received if request.path.endswith("/v1/traces")]

    def spans(self, count):
        def arrived():
            decoded = (ExportTraceServiceRequest.FromString(request.body) for request in self.requests)
            found = [span for one in decoded for span in one.resource_spans[0].scope_spans[0].spans]
            return found if len(found) >= count else None

        return eventually(arrived)


@pytest.fixture
def backend(warlock, provider, monkeypatch):
    monkeypatch.setattr(output, "GATHER_S", 0.01)
    monkeypatch.setattr(output, "RETRY_DELAYS_S", (0.01, 0.01))
    backend = Backend(provider)
    warlock.configure(OTLP_OUTPUT={"URL": provider.url, "HEADERS": {"Authorization": TOKEN}})
    yield backend
    warlock.flush()
    eventually(lambda: not (output.exporter._waiting or output.exporter._sending))


def attributes(span):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}


def empty_run():
    with traces.run("job"):
        pass


def losses():
    return eventually(lambda: traces.flush() and status.current().losses)


def test_output_is_off_by_default(warlock):
    assert conf.current().otlp_output is None


def test_a_run_goes_out_with_its_times_parents_usage_and_status(warlock, backend, anthropic_client):
    backend.answers += [
        error(429, retry_after=0.01),
        Answer("private answer", usage=Usage(200, 20, cached=800)),
    ]
    with pytest.raises(KeyError), traces.run("support", session_id="chat-1", attributes={"note": "private"}):
        anthropic_client.messages.create(model="claude-test", max_tokens=9, messages=QUESTION)
        with traces.tool("lookup", call_id="c1"):
            raise KeyError("order")
    call, lookup, root = backend.spans(3)
    run = warlock.only_run()
    for sent, kept in zip((root, call, lookup), spans(run), strict=True):
        assert (sent.trace_id.hex(), sent.span_id.hex()) == (run["traceId"], kept["spanId"])
        assert sent.parent_span_id.hex() == kept.get("parentSpanId", "")
        assert (sent.end_time_unix_nano - sent.start_time_unix_nano) / 1e6 == pytest.approx(
            kept["duration"], abs=0.01
        )
    assert [(span.name, span.status.code) for span in (root, call, lookup)] == [
        ("invoke_agent support", 2),
        ("chat claude-test", 1),
        ("execute_tool lookup", 2),
    ]
    expected = {
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_read.input_tokens": 800,
        "gen_ai.usage.output_tokens": 20,
        "gen_ai.conversation.id": "chat-1",
    }
    assert attributes(call).items() >= expected.items()
    assert [event.name for event in call.events] == ["warlock.retry"]
    assert "gen_ai.usage.input_tokens" not in attributes(root)
    [request] = backend.requests
    assert request.headers["authorization"] == TOKEN
    assert b"private" not in request.body
    assert TOKEN.encode() not in stored_bytes(warlock)
    assert TOKEN not in repr(conf.current())


@pytest.mark.parametrize("recorded", [True, False])
def test_content_goes_out_masked_when_asked_for(warlock, backend, openai_client, recorded):
    warlock.configure(OTLP_OUTPUT={"URL": backend.url, "CONTENT": True}, RECORD_CONTENT=recorded)
    backend.answers.append(Answer("Looking", tool_calls=[ToolCall("lookup", {"order": 7})]))
    system = {"role": "system", "content": "Use sk-proj-Abc123Abc123Abc123Abc123"}
    function = {"name": "lookup", "description": "Finds orders", "parameters": {"type": "object"}}
    with traces.run("support", attributes={"tier": "gold"}):
        tools = [{"type": "function", "function": function}]
        openai_client.chat.completions.create(model="gpt-4o", messages=[system, *QUESTION], tools=tools)
    call, root = map(attributes, backend.spans(2))
    assert root["warlock.attributes.tier"] == "gold"
    if not recorded:
        assert b"private" not in backend.requests[0].body
        return
    assert json.loads(call["gen_ai.system_instructions"]) == [{"type": "text", "content": "Use [redacted]"}]
    asked = {"role": "user", "parts": [{"type": "text", "content": "private question"}]}
    assert json.loads(call["gen_ai.input.messages"]) == [asked]
    assert json.loads(call["gen_ai.output.messages"])[0]["parts"][1]["arguments"] == {"order": 7}
    assert json.loads(call["gen_ai.tool.definitions"]) == [{"type": "function", **function}]


def test_an_inferred_loop_goes_out_once_when_it_is_over(warlock, backend, openai_client):
    backend.answers += [Answer("", tool_calls=[ToolCall("lookup", {})]), Answer("Done")]
    asked = openai_client.chat.completions.create(model="gpt-4o", messages=QUESTION).choices[0].message
    eventually(lambda: any(run.held for run in list(output.exporter._waiting.values())))
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "found"}
    openai_client.chat.completions.create(model="gpt-4o", messages=[*QUESTION, asked, result])
    *steps, root = backend.spans(4)
    assert [span.name for span in steps] == ["chat gpt-4o", "execute_tool lookup", "chat gpt-4o"]
    assert {span.parent_span_id for span in steps} == {root.span_id}
    assert root.end_time_unix_nano == steps[-1].end_time_unix_nano


def test_a_span_is_sent_once_however_often_its_run_changes(warlock, backend):
    root = {"spanId": "any id", "name": "job", "children": []}
    traces.collect({"traceId": "not hex", "root": root})
    backend.spans(1)
    traces.collect({"traceId": "not hex", "root": root | {"children": [{"name": "late", "type": "tool"}]}})
    first, late = backend.spans(2)
    assert (late.trace_id, late.parent_span_id) == (first.trace_id, first.span_id)


def test_its_own_output_coming_back_changes_nothing(warlock, backend, openai_client):
    warlock.configure(MAX_REQUESTS=1)
    for _ in range(2):  # The first run is gone by the time that it comes back.
        openai_client.chat.completions.create(model="gpt-4o", messages=QUESTION)
    backend.spans(4)
    before = warlock.get("/api/ai")
    for request in backend.requests:
        assert post(warlock, request.body, PROTOBUF).status_code == 200
    assert warlock.get("/api/ai") == before


def test_another_store_reads_the_output_alike(warlock, backend, openai_client, tmp_path):
    warlock.configure(OTLP_OUTPUT={"url": f" {backend.url}/v1/traces/\n", "encoding": "JSON"})
    backend.answers.append(Answer("Cut", finish="length", usage=Usage(100, 20)))
    openai_client.chat.completions.create(model="gpt-4o", messages=QUESTION)
    [request], [sent] = eventually(lambda: backend.requests), warlock.runs()
    warlock.configure(DATA_DIR=tmp_path / "other", DATABASE=None)
    assert post(warlock, request.body).status_code == 200
    [read] = warlock.runs()
    for name in ("traceId", "name", "status", "usage", "models", "truncatedTrips"):
        assert read[name] == sent[name]


def test_reported_runs_are_not_passed_on(warlock, backend):
    report(warlock, chat())
    empty_run()
    assert ([span.name for span in backend.spans(1)], total(warlock)) == (["invoke_agent job"], 120)


def test_a_busy_backend_is_tried_again(warlock, backend):
    backend.replies += [raw(b"", status=503), raw(b"", status=429)]
    empty_run()
    assert len({span.span_id for span in backend.spans(3)}) == 1
    assert status.current().losses == {}


def test_a_refusal_is_counted_and_not_retried(warlock, backend):
    backend.replies.append(raw(f"wrong key {TOKEN}", status=401))
    empty_run()
    assert losses() == {"a span was not sent over OTLP: the backend answered 401": 1}
    assert len(backend.requests) == 1


def test_a_partial_success_is_counted(warlock, backend):
    warlock.configure(OTLP_OUTPUT={"URL": backend.url, "ENCODING": "json"})
    backend.replies.append(raw(json.dumps({"partialSuccess": {"rejectedSpans": "1"}})))
    empty_run()
    assert losses() == {"a span was not sent over OTLP: the backend turned them down": 1}


def test_the_queue_is_bounded_while_the_backend_hangs(warlock, backend, monkeypatch):
    monkeypatch.setattr(output, "MAX_WAITING_SPANS", 2)
    backend.replies.append(stuck := raw([b"a", b"b"], pause_after=1))
    empty_run()
    backend.spans(1)
    for _ in range(5):
        empty_run()
    assert len(warlock.runs()) == 6
    assert losses() == {"a span was not sent over OTLP: too many spans were waiting for the backend": 3}
    stuck.resume.set()
    backend.spans(3)


SCRIPT = """
    import traces
    from opentelemetry import trace
    with traces.run("job"):
        assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
        assert not trace.get_current_span().get_span_context().is_valid
"""


def test_a_short_script_sends_its_run_before_it_exits(warlock, backend):
    patience = "from traces.otlp import output; output.EXIT_WAIT_S = 30"
    run_script(f"{SCRIPT}\n    {patience}", warlock=warlock.keys)
    assert len(backend.requests) == 1


@pytest.mark.parametrize("listening", [True, False])
def test_a_dead_backend_lets_the_process_exit_and_the_loss_is_counted(warlock, listening):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if listening else free_port()
        endless = "from traces.otlp import output; output.TIMEOUT_S = 1000"
        run_script(
            f"{SCRIPT}\n    {endless}", warlock=warlock.keys | {"OTLP_OUTPUT": f"http://127.0.0.1:{port}"}
        )
    assert (len(warlock.runs()), sum(losses().values())) == (1, 1)


@pytest.mark.parametrize(
    "value",
    [
        "localhost:4318",
        "https://pk:hunter2@collector.test",
        "http://collector.test:port",
        {"URL": "http://collector.test", "HEADERS": {"Authorization": "hunter2\nHost: other"}},
        {"URL": "http://collector.test", "CONTENT": "no"},
        {"ENDPOINT": "http://collector.test"},
        7,
    ],
)
def test_a_wrong_setting_is_a_check_that_quotes_no_secret(warlock, value):
    warlock.configure(OTLP_OUTPUT=value)
    [problem] = checks.run_checks(tags=["warlock"])
    assert "OTLP_OUTPUT" in problem.msg
    assert "hunter2" not in str(problem)
    assert conf.current().otlp_output is None
