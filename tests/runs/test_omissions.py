"""A cost that leaves out a fee says so."""

import json

import pytest

from example.provider import raw
from tests.capture.sdks import AWS, aws_session
from tests.formats.wire import answer_of, named_sse
from tests.otlp.reports import chat, report
from tests.runs.test_prices import WHEN
from tests.support.api import spans
from traces.runs.omissions import omitted_fees
from traces.runs.providers import provider_for

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com/v1"
GOOGLE, VERTEX = "https://generativelanguage.googleapis.com", "https://us-east5-aiplatform.googleapis.com"
USAGE = {"input_tokens": 1000, "output_tokens": 10}
LONG_WRITES = {"input_tokens_details": {"cache_write_tokens_details": {"ttl_12h_tokens": 5}}}


def response(*tools, usage=USAGE, **fields):
    output = [
        {"type": f"{tool}_call", "id": tool, "server_label": tool == "mcp" and "wiki"} for tool in tools
    ]
    return "openai-responses", {"status": "completed", "output": output, "usage": usage, **fields}


def message(*tools, **usage):
    content = [{"type": "server_tool_use", "name": tool} for tool in tools]
    return "anthropic", {"content": content, "usage": USAGE | usage}


def generated(*parts, traffic="ON_DEMAND", **grounding):
    candidate = {"content": {"parts": parts}, "groundingMetadata": grounding}
    return "gemini", {
        "candidates": [candidate],
        "usageMetadata": {"promptTokenCount": 9, "trafficType": traffic},
    }


def omitted(url, model, reply, **custom):
    provider = provider_for(url, "", {})
    return omitted_fees(
        answer_of(*reply), url=url, provider=provider, models=[model], at=WHEN.timestamp(), custom=custom
    )


@pytest.mark.parametrize(
    ("url", "model", "reply", "fees"),
    [
        (OPENAI, "gpt-5", response("web_search", "file_search", "mcp", "tool_search", "function"), []),
        (OPENAI, "gpt-5", response("image_generation", "teleport"), ["image generation", "teleport"]),
        (OPENAI, "gpt-5", response("code_interpreter", usage=USAGE | {"cost": 0.1}), []),
        (OPENAI, "gpt-5", response(usage=USAGE | LONG_WRITES), ["12-hour cache writes"]),
        (OPENAI, "gpt-5", response(service_tier="priority"), []),
        (OPENAI, "gpt-4", response(service_tier="priority"), ["priority tier"]),
        (OPENAI, "gpt-5.4", response(service_tier="flex"), []),
        (OPENAI, "gpt-4", response(service_tier="ultrafast"), ["ultrafast tier"]),
        ("https://mine.openai.azure.com", "gpt-5.4", response(service_tier="flex"), ["flex tier"]),
        ("https://api.groq.com", "llama-3.3-70b-versatile", response(service_tier="flex"), []),
        (ANTHROPIC, "claude-3-opus-20240229", message(service_tier="standard"), []),
        (
            VERTEX,
            "gemini-2.5-pro",
            generated(traffic="PROVISIONED_THROUGHPUT"),
            ["provisioned throughput tier"],
        ),
        (OPENAI, "gpt-4o-search-preview", response(), ["web searches"]),
        ("https://eu.api.openai.com/v1", "gpt-5.4", response(), ["regional surcharge"]),
        ("https://eu.api.openai.com/v1", "gpt-5-mini", response(), []),
        ("https://api.deepseek.com/v1", "deepseek-chat", response("web_search"), ["web searches"]),
        (ANTHROPIC, "claude-opus-4-6", message("web_fetch", "bash_code_execution"), ["bash code execution"]),
        (VERTEX, "claude-sonnet-4-5@20250929", message(), ["regional surcharge"]),
        (VERTEX, "claude-sonnet-4@20250514", message(), []),
        (VERTEX, "gemini-2.5-pro", generated({"executableCode": {}}, webSearchQueries=["a"]), []),
        (GOOGLE, "gemini-3.5-flash", generated(groundingChunks=[{"maps": {}}]), ["map searches"]),
    ],
)
def test_only_fees_with_no_rate_are_named(url, model, reply, fees):
    assert omitted(url, model, reply) == fees


def test_own_prices_cover_the_region_but_not_the_tools():
    reply = response("code_interpreter", service_tier="priority")
    assert omitted("https://eu.api.openai.com/v1", "mine", reply, mine={"input": 1}) == ["code interpreter"]


def test_every_total_that_holds_the_call_is_partial(warlock, provider, openai_client):
    warlock.configure(PROVIDERS={"127.0.0.1": "openai"})
    provider.queue(raw(response("code_interpreter")[1]))
    openai_client.responses.create(model="gpt-5", input="Plot it")
    [call], runs = spans(warlock.only_run(), "model"), warlock.get("/api/ai")
    assert call["attributes"]["costOmits"] == ["code interpreter"]
    totals = [call, *runs["runs"], runs["aggregate"], *warlock.get("/api/conversations")["conversations"]]
    assert [(total["cost"], total["costPartial"]) for total in totals] == [(0.00135, True)] * 4


@pytest.mark.parametrize(
    ("host", "prices", "assumed"),
    [
        ("azure", {}, "Global Standard"),
        ("azure", {"EU-chat": {"input": 2, "output": 9}}, None),
        ("openai", {}, None),
    ],
)
def test_azures_listed_rates_are_marked_as_assumed(warlock, provider, openai_client, host, prices, assumed):
    warlock.configure(PROVIDERS={"127.0.0.1": host}, PRICES=prices)
    provider.queue(raw(response(model="gpt-4o")[1]))
    openai_client.responses.create(model="eu-chat", input="Hi")
    run = warlock.only_run()
    [call] = spans(run, "model")
    assert call["cost"] and not call.get("costPartial")
    assert call["attributes"].get("costAssumes") == assumed
    assert ("rates assumed" in warlock.fetch("/ai", run=run["traceId"]).text) == bool(assumed)


def test_another_warlocks_cost_keeps_what_it_assumed(warlock):
    report(warlock, chat({"gen_ai.usage.cost": 0.5, "warlock.costAssumes": "Global Standard"}))
    [call] = spans(warlock.only_run(), "model")
    assert call["attributes"]["costAssumes"] == "Global Standard"


def test_a_stream_that_fell_back_is_the_serving_models(warlock, provider, anthropic_client):
    warlock.configure(PROVIDERS={"127.0.0.1": "anthropic"})
    first, second = {"model": "claude-opus-4-6"}, {"model": "claude-haiku-4-5"}
    steps = [USAGE | first | {"type": "message"}, USAGE | second | {"type": "fallback_message"}]
    events = named_sse(
        {"type": "message_start", "message": first | {"role": "assistant", "content": [], "usage": USAGE}},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "fallback", "from": first, "to": second},
        },
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": USAGE | {"iterations": steps},
        },
        {"type": "message_stop"},
    )
    provider.queue(raw(events, content_type="text/event-stream"))
    request = {"max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    with anthropic_client.beta.messages.stream(**first, **request) as stream:
        served_by = stream.get_final_message().model
    [call] = spans(warlock.only_run(), "model")
    assert (call["model"], call["cost"]) == (served_by, 0.00105)
    assert call["attributes"]["costOmits"] == ["declined attempts"]


def test_bedrocks_guardrails_and_tiers_are_read_from_the_request(warlock, provider):
    bedrock_client = aws_session(False)("bedrock-runtime", endpoint_url=provider.url, **AWS)
    warlock.configure(PROVIDERS={"127.0.0.1": "aws"})
    model, guardrail = "us.anthropic.claude-sonnet-4-6", {"guardrailIdentifier": "g", "guardrailVersion": "1"}
    provider.queue(raw({"stopReason": "end_turn", "usage": {"inputTokens": 9}}), *[raw(message()[1])] * 2)
    messages = [{"role": "user", "content": [{"text": "Hi"}]}]
    body = json.dumps({"anthropic_version": "1", "messages": messages})
    bedrock_client.converse(modelId=model, messages=messages, guardrailConfig=guardrail)
    bedrock_client.invoke_model(modelId=model, body=body, serviceTier="priority", **guardrail)["body"].read()
    bedrock_client.invoke_model(modelId=model, body=body)["body"].read()
    runs = [warlock.get(f"/api/ai/runs/{run['traceId']}") for run in warlock.get("/api/ai")["runs"]]
    omits = [call["attributes"].get("costOmits") for run in runs for call in spans(run, "model")]
    assert omits == [None, ["guardrails", "priority tier"], ["guardrails"]]


def said(*parts):
    return {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}


RESULT = {"type": "tool_call_response", "id": "a"}


@pytest.mark.parametrize(
    ("attributes", "fees"),
    [
        (said({"type": "tool_call", "id": "a", "name": "lookup"}), None),
        (
            said({"type": "tool_call", "id": "a", "name": "f", "anthropic_mcp_server_name": "wiki"}, RESULT),
            None,
        ),
        (said({"type": "tool_call", "id": "a", "name": "web_search"}, RESULT), ["web search"]),
        (said({"type": "server_tool_call", "name": "code_interpreter"}), ["code interpreter"]),
        ({"server.address": "eu.api.openai.com", "gen_ai.request.model": "gpt-5.4"}, ["regional surcharge"]),
        ({"openai.response.service_tier": "scale"}, ["scale tier"]),
        (
            {"aws.bedrock.guardrail.id": "g", "anthropic.usage.compaction.input_tokens": 9},
            ["compaction", "guardrails"],
        ),
        ({"gen_ai.usage.cost": 0.5, "warlock.costOmits": ["guardrails"]}, ["guardrails"]),
    ],
)
def test_a_span_reported_over_otlp_names_its_fees(warlock, attributes, fees):
    report(warlock, chat(attributes))
    [call] = spans(warlock.only_run(), "model")
    assert (call["attributes"].get("costOmits"), call.get("costPartial", False)) == (fees, fees is not None)


def test_a_reported_span_is_priced_for_its_one_hour_cache_writes(warlock):
    attributes = {
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "claude-opus-4-6",
        "gen_ai.usage.cache_write.input_tokens": 1000,
        "anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 1000,
    }
    report(warlock, chat(attributes, tokens=(1000, 0)))
    assert spans(warlock.only_run(), "model")[0]["cost"] == 0.01
