import asyncio

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel as FakeModel
from pydantic_ai.usage import RequestUsage

import traces
from example.provider import error
from tests.capture.frameworks.drivers import (
    PydanticAi,
    asks,
    first_exposure,
    mcp_server,
    outline,
    refund,
    says,
    weather,
    weather_origins,
)
from tests.support.api import spans


def canned(messages, info):
    usage = RequestUsage(input_tokens=1000, cache_read_tokens=800, output_tokens=100)
    return ModelResponse([TextPart("Hi")], usage=usage)


def test_an_unnamed_agent_still_takes_its_variables_name(warlock):
    async def walk():
        walker = Agent(FakeModel())
        async with walker.iter("Hi") as run:
            async for _ in run:
                pass

    greeter = Agent(FakeModel())
    greeter.run_sync("Hi")
    asyncio.run(walk())
    assert [(run["name"], run["calls"]) for run in warlock.runs()] == [("walker", 1), ("greeter", 1)]


def test_a_model_with_no_wire_is_counted_and_priced(warlock):
    warlock.configure(PRICES={"canned": {"input": 10, "cache_read": 1, "output": 20}})
    asyncio.run(Agent(FunctionModel(canned, model_name="canned")).run("Hi"))
    [call] = spans(warlock.only_run(), "model")
    assert (call["model"], call["attributes"]["reportedBy"]) == ("canned", "pydantic_ai")
    assert (call["usage"]["total"], call["usage"]["cachedTokens"]) == (1100, 800)
    assert call["cost"] == pytest.approx(0.0048)
    assert call["attributes"]["callSite"].startswith(__file__)
    page = warlock.fetch("/ai", run=call["traceId"]).content.decode()
    assert ">reported</span>" in page
    assert "Open call" not in page


def test_a_streamed_loop_with_no_wire_has_numbered_rounds(warlock):
    with PydanticAi(weather, model=FakeModel()).agent.run_stream_sync("Hi") as result:
        result.get_output()
    run = warlock.only_run()
    assert outline(run) == [
        "agent Support",
        "  model Round 1 → weather",
        "  tool weather",
        "  model Round 2 → answer",
    ]
    assert run["usage"]["input"] == result.usage.input_tokens
    assert run["root"]["attributes"]["callSite"].startswith(__file__)


def test_a_run_streamed_as_events_holds_its_tools(provider, warlock):
    async def listen():
        async with PydanticAi(weather).agent.run_stream_events("Hi") as events:
            async for _ in events:
                pass

    provider.queue(asks("weather"), says())
    asyncio.run(listen())
    run = warlock.only_run()
    assert [span["type"] for span in spans(run)] == ["agent", "model", "tool", "model"]
    assert not any(span["attributes"].get("inferred") for span in spans(run))
    assert run["root"]["attributes"]["callSite"].startswith(__file__)


def test_leaving_a_stream_early_cancels_the_run(provider, warlock):
    async def leave():
        async with PydanticAi().agent.run_stream("Hi"):
            pass

    provider.queue(says("One two three four", pause_after=3))
    asyncio.run(leave())
    assert outline(warlock.only_run()) == ["agent Support (cancelled)", "  model Cancelled call (cancelled)"]


def test_a_fallback_shows_each_model_once(provider, warlock):
    provider.queue(error(400))
    PydanticAi(model=FallbackModel(OpenAIChatModel("gpt-4o"), FunctionModel(canned))).ask()
    assert outline(warlock.only_run()) == ["agent Support", "  model Failed call (failed)", "  model Answer"]


def test_an_agent_in_a_history_processor_is_nested(warlock):
    async def summarise(messages):
        await Agent(FakeModel(), name="Summariser").run("Shorten")
        return messages

    asyncio.run(PydanticAi(capabilities=[ProcessHistory(summarise)]).stream(lambda text: asyncio.sleep(0)))
    assert outline(warlock.only_run()) == [
        "agent Support",
        "  agent Summariser",
        "    model Answer",
        "  model Answer",
    ]


def test_a_tool_names_its_mcp_server(provider, warlock):
    provider.queue(asks("met_weather"), says())
    PydanticAi(toolsets=[MCPToolset(mcp_server()).prefixed("met")]).ask()
    assert weather_origins(warlock) == ("mcp:forecasts", "mcp:forecasts")


def test_instruction_parts_are_sections_and_the_apps_label_wins(warlock):
    driver = PydanticAi(instructions="Be brief.")
    driver.agent.instructions(lambda: traces.section("Refunds take a week.", origin="project"))
    driver.ask()
    labelled = [(part["text"].strip(), part["origin"]) for part in first_exposure(warlock)["sections"]]
    assert [pair for pair in labelled if pair[0]] == [
        ("Be brief.", "pydantic-ai"),
        ("Refunds take a week.", "project"),
    ]


def pause_and_resume(provider, approved):
    agent = PydanticAi(Tool(refund, requires_approval=True), output_type=[str, DeferredToolRequests]).agent
    provider.queue(asks("refund"), says())
    paused = agent.run_sync("Refund", conversation_id="c1")
    decision = DeferredToolResults(approvals={"call_refund": approved})
    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=decision)


@pytest.mark.parametrize(("approved", "consent"), [(True, "approved"), (False, "denied")])
def test_approval_is_shown_and_only_a_dispatched_tool_counts(approved, consent, provider, warlock):
    pause_and_resume(provider, approved)
    rows = warlock.runs()[::-1]
    tools = [tool for row in rows for tool in spans(warlock.run(row["traceId"]), "tool")]
    assert [tool["attributes"]["consent"] for tool in tools] == ["requested", consent]
    assert [(row["status"], row["toolCalls"], row["sessionId"]) for row in rows] == [
        ("completed", 0, "c1"),
        ("completed", int(approved), "c1"),
    ]


@pytest.mark.parametrize(("approved", "consent"), [(True, "approved"), (False, "denied")])
def test_an_approval_settled_within_one_run_is_one_tool(approved, consent, provider, warlock):
    with traces.run("Console"):
        pause_and_resume(provider, approved)
    [tool] = spans(warlock.only_run(), "tool")
    assert (tool["attributes"]["consent"], warlock.runs()[0]["toolCalls"]) == (consent, int(approved))


def test_the_hosts_own_instrumentation_is_the_same_and_evicts_nothing(provider, warlock, override):
    exporter, tracing, seen = InMemorySpanExporter(), TracerProvider(), []
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=tracing))
    try:
        for debug in (False, True):
            override(DEBUG=debug)
            provider.queue(asks("weather"), says())
            PydanticAi(weather).ask()
            names = {span.context.span_id: span.name for span in exporter.get_finished_spans()}
            seen.append(
                [(s.name, s.parent and names[s.parent.span_id]) for s in exporter.get_finished_spans()]
            )
            exporter.clear()
    finally:
        Agent.instrument_all(False)
    assert seen[0] == seen[1] != []
    assert len(spans(warlock.only_run())) == 4
