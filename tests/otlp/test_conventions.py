import json

import pytest

from tests.otlp.reports import JSON, PROTOBUF, TRACE, agent, chat, report, span, tool
from tests.support.api import spans

SECRET = "the customer's private words"
KEY = "sk-proj-Abc123Abc123Abc123Abc123"

DIALECTS = {
    "genai": {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.response.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 20,
        "gen_ai.usage.cache_read.input_tokens": 800,
        "gen_ai.conversation.id": "chat-1",
        "gen_ai.input.messages": json.dumps(
            [{"role": "user", "parts": [{"type": "text", "content": SECRET}]}]
        ),
    },
    "openllmetry": {
        "llm.request.type": "chat",
        "gen_ai.system": "OpenAI",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.prompt_tokens": "1000",
        "gen_ai.usage.completion_tokens": 20.0,
        "gen_ai.usage.cache_read_input_tokens": 800,
        "traceloop.association.properties.session_id": "chat-1",
        "gen_ai.prompt.0.content": SECRET,
    },
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.provider": "openai",
        "llm.model_name": "gpt-4o",
        "llm.token_count.prompt": 1000,
        "llm.token_count.completion": 20,
        "llm.token_count.prompt_details.cache_read": 800,
        "session.id": "chat-1",
        "input.value": SECRET,
        "metadata": SECRET,
    },
    "vercel": {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.provider": "openai.chat",
        "ai.model.id": "gpt-4o",
        "ai.usage.inputTokens": 1000,
        "ai.usage.outputTokens": 20,
        "ai.usage.cachedInputTokens": 800,
        "ai.telemetry.metadata.sessionId": "chat-1",
        "ai.response.text": SECRET,
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_convention_gives_the_same_priced_call_without_content(warlock, dialect):
    report(
        warlock, span("call", DIALECTS[dialect] | {"app.note": SECRET}, events=[("log", {"text": SECRET})])
    )
    [run] = warlock.runs(sessionId="chat-1")
    assert (run["models"], run["cacheHits"], run["usage"]["total"]) == (["openai/gpt-4o"], 1, 1020)
    assert run["cost"] == pytest.approx((200 * 2.5 + 800 * 1.25 + 20 * 10) / 1e6)
    assert "private" not in json.dumps([run, warlock.run(TRACE)])


@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
def test_a_trace_becomes_a_run_with_its_times_and_parents(warlock, content_type):
    root = agent({"warlock.request.id": "r-1"})
    call = chat({"gen_ai.response.time_to_first_chunk": 0.25}, parent=root, at=1, lasts=1.5)
    used = tool({"gen_ai.tool.call.id": "c1", "gen_ai.tool.call.result": SECRET}, parent=root, at=3)
    report(warlock, call, used, root, content_type=content_type)
    run = warlock.only_run(requestId="r-1")
    assert (run["traceId"], run["startedAt"], run["duration"]) == (
        TRACE,
        "2026-09-21T14:13:20.000000Z",
        10_000,
    )
    assert [(s["spanId"], s["type"], s["name"]) for s in spans(run)] == [
        (root["spanId"], "agent", "support"),
        (call["spanId"], "model", "chat gpt-4o"),
        (used["spanId"], "tool", "lookup"),
    ]
    model, lookup = run["root"]["children"]
    assert (model["duration"], model["attributes"]["timeToFirstToken"]) == (1500, 250)
    assert lookup["attributes"] == {
        "reported": True,
        "service": "checkout",
        "instrumentation": "tests",
        "callId": "c1",
    }
    assert b"reported" in warlock.fetch("/ai", run=TRACE).content


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ({"openinference.span.kind": "CHAIN"}, "workflow"),
        ({"openinference.span.kind": "RETRIEVER"}, "retrieval"),
        ({"openinference.span.kind": "EMBEDDING"}, "model"),
        ({"openinference.span.kind": " agent "}, "agent"),
        ({"traceloop.span.kind": "tool"}, "tool"),
        ({"ai.operationId": "ai.generateText", "ai.model.id": "gpt-4o"}, "agent"),
        ({"ai.operationId": "ai.toolCall"}, "tool"),
        ({"gen_ai.operation.name": "invoke_workflow"}, "workflow"),
        ({"gen_ai.operation.name": "plan"}, "step"),
        ({"gen_ai.request.model": "gpt-4o"}, "model"),
    ],
)
def test_span_types(warlock, attributes, kind):
    report(warlock, span("step", attributes))
    assert warlock.run(TRACE)["root"]["type"] == kind


def test_reported_paths_are_never_call_sites(warlock):
    names = ("code.filepath", "code.file.path", "callSite", "warlock.callSite")
    report(warlock, chat(dict.fromkeys(names, "/srv/elsewhere.py:1")))
    assert "elsewhere" not in json.dumps(warlock.run(TRACE))


def test_a_failure_has_a_masked_and_capped_error(warlock):
    raised = {"exception.type": "RateLimitError", "exception.message": f"{KEY} {'x' * 5000}"}
    report(warlock, chat(tokens=(), status={"code": 2}, events=[("exception", raised)]))
    root = warlock.run(TRACE)["root"]
    assert (root["status"], root["error"]["type"]) == ("failed", "RateLimitError")
    assert root["error"]["message"].startswith("[redacted] x")
    assert len(root["error"]["message"]) < 600
    assert "usage" not in root


@pytest.mark.parametrize(
    ("attributes", "status", "truncated"),
    [
        ({"gen_ai.response.finish_reasons": ["stop"]}, "completed", 0),
        ({"gen_ai.response.finish_reasons": ["length"]}, "incomplete", 1),
        ({"gen_ai.response.finish_reasons": '["MAX_TOKENS"]'}, "incomplete", 1),
        ({"gen_ai.output.messages": '[{"parts": [], "finish_reason": "length"}]'}, "incomplete", 1),
        ({"gen_ai.response.finish_reasons": ["content_filter"]}, "incomplete", 0),
        ({"error.type": "asyncio.CancelledError"}, "cancelled", 0),
    ],
)
def test_how_a_call_ended(warlock, attributes, status, truncated):
    report(warlock, chat(attributes))
    [run] = warlock.runs()
    assert (run["status"], run["truncatedTrips"]) == (status, truncated)


def test_input_that_leaves_the_cache_out_says_so(warlock):
    report(warlock, chat({"gen_ai.usage.cache_read.input_tokens": 800}, tokens=(200, 20)))
    usage = warlock.run(TRACE)["usage"]
    assert (usage["inputIncludesCache"], usage["total"]) == (False, 1020)


@pytest.mark.parametrize(("host", "priced"), [("api.openai.com", True), ("localhost", False), ("::1", False)])
def test_a_local_server_is_not_priced_as_its_sdks_maker(warlock, host, priced):
    report(warlock, chat({"server.address": host, "server.port": 443}))
    [run] = warlock.runs()
    assert ("cost" in run, run["costPartial"]) == (priced, not priced)


def test_a_reported_cost_wins(warlock):
    report(warlock, chat({"gen_ai.usage.cost": 0.5}))
    assert warlock.run(TRACE)["cost"] == pytest.approx(0.5)
