import asyncio
import sys
from unittest.mock import Mock

import agents
import pytest
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call

from example.provider import Answer, ToolCall
from tests.capture.frameworks.drivers import (
    OpenAiAgents,
    asks,
    outline,
    refund,
    says,
    weather,
    weather_origins,
)
from tests.support.api import spans

MCP_SERVER = """
from mcp.server import MCPServer
server = MCPServer("forecasts")
@server.tool()
def weather(city: str) -> str:
    return "Sunny"
server.run()
"""


async def run(agent, input, streamed, **options):
    if not streamed:
        return await agents.Runner.run(agent, input, **options)
    result = agents.Runner.run_streamed(agent, input, **options)
    async for _ in result.stream_events():
        pass
    return result


@pytest.mark.parametrize("streamed", [False, True])
def test_a_handoff_opens_the_next_agent(streamed, provider, warlock):
    provider.queue(Answer("", tool_calls=[ToolCall("transfer_to_billing")]), asks("refund"), says())
    billing = OpenAiAgents(refund, name="Billing", instructions="Pay.").agent
    triage = OpenAiAgents(name="Triage", handoffs=[billing], instructions="Route.").agent
    asyncio.run(run(triage, "Refund", streamed, session=agents.SQLiteSession("ticket-1")))
    assert outline(warlock.only_run(sessionId="ticket-1")) == [
        "agent Triage",
        "  model Round 1 → transfer_to_billing",
        "  tool transfer_to_billing",
        "  agent Billing",
        "    model Round 2 → refund",
        "    tool refund",
        "    model Round 3 → answer",
    ]


def test_an_agent_used_as_a_tool_is_nested(provider, warlock):
    provider.queue(Answer("", tool_calls=[ToolCall("forecast", {"input": "Oslo"})]))
    OpenAiAgents(OpenAiAgents(name="Forecaster").agent.as_tool("forecast", "Ask")).ask()
    [tool] = spans(warlock.only_run(), "tool")
    assert outline({"root": tool}) == ["tool forecast", "  agent Forecaster", "    model Answer"]
    assert tool["attributes"]["origin"] == "agent:Forecaster"


@pytest.mark.parametrize("streamed", [False, True])
def test_a_model_with_no_wire_is_counted(streamed, warlock):
    steps = [[function_call("weather", {"city": "Oslo"}, call_id="c1")], [assistant_message("Sunny")]]
    model = ScriptedModel(steps, default_usage=agents.Usage(1, input_tokens=70, output_tokens=30))
    asyncio.run(run(OpenAiAgents(weather, model=model).agent, "Hi", streamed))
    found = warlock.only_run()
    assert outline(found) == [
        "agent Support",
        "  model Round 1 → weather",
        "  tool weather",
        "  model Round 2 → answer",
    ]
    assert found["usage"]["total"] == 200
    assert {call["attributes"]["reportedBy"] for call in spans(found, "model")} == {"openai-agents"}


def test_a_tool_names_its_mcp_server(provider, warlock):
    async def ask():
        command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
        async with MCPServerStdio(command, name="forecasts", client_session_timeout_seconds=90) as server:
            await OpenAiAgents(mcp_servers=[server]).ask_async()

    provider.queue(asks("weather"), says())
    asyncio.run(ask())
    assert weather_origins(warlock) == ("mcp:forecasts", "mcp:forecasts")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("verdict", "consent"), [("approve", "approved"), ("reject", "denied")])
def test_approval_is_shown_and_only_a_dispatched_tool_counts(verdict, consent, streamed, provider, warlock):
    async def pause_and_resume():
        agent = OpenAiAgents(agents.function_tool(refund, needs_approval=True)).agent
        paused = await run(agent, "Refund", streamed)
        state = paused.to_state()
        getattr(state, verdict)(paused.interruptions[0])
        await run(agent, state, streamed)

    provider.queue(asks("refund"), says())
    asyncio.run(pause_and_resume())
    rows = warlock.runs()[::-1]
    tools = [tool for row in rows for tool in spans(warlock.run(row["traceId"]), "tool")]
    assert [tool["attributes"]["consent"] for tool in tools] == ["requested", consent]
    assert [(row["status"], row["toolCalls"]) for row in rows] == [
        ("completed", 0),
        ("completed", int(verdict == "approve")),
    ]


def test_the_apps_cancel_ends_a_streamed_run(provider, warlock):
    async def stop_early():
        result = agents.Runner.run_streamed(OpenAiAgents().agent, "Hi")
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                result.cancel()

    provider.queue(says("One two three four", pause_after=3))
    asyncio.run(stop_early())
    assert outline(warlock.only_run()) == ["agent Support (cancelled)", "  model Cancelled call (cancelled)"]


@pytest.mark.parametrize("streamed", [False, True])
def test_running_out_of_turns_fails_the_run(streamed, provider, warlock):
    provider.queue(asks("weather"))
    with pytest.raises(agents.MaxTurnsExceeded):
        asyncio.run(run(OpenAiAgents(weather).agent, "Hi", streamed, max_turns=1))
    assert warlock.only_run()["root"]["error"]["type"] == "MaxTurnsExceeded"


@pytest.mark.parametrize("streamed", [False, True])
def test_a_guardrails_agent_is_nested_and_its_tripwire_fails_the_run(streamed, warlock):
    @agents.input_guardrail(run_in_parallel=False)
    async def screen(context, agent, input):
        await OpenAiAgents(name="Screener").ask_async()
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        asyncio.run(run(OpenAiAgents(input_guardrails=[screen]).agent, "Hi", streamed))
    assert outline(warlock.only_run()) == ["agent Support (failed)", "  agent Screener", "    model Answer"]


def test_a_disabled_trace_still_gives_its_group_as_the_session(warlock):
    with agents.trace("Chat", group_id="g1"):
        asyncio.run(OpenAiAgents().ask_async())
    assert warlock.only_run()["sessionId"] == "g1"


def test_the_apps_own_processor_is_told_the_same(provider, warlock, override):
    told = []
    try:
        for debug in (False, True):
            override(DEBUG=debug)
            agents.set_trace_processors([processor := Mock(agents.TracingProcessor)])
            agents.set_tracing_disabled(False)
            provider.queue(asks("weather"), says())
            OpenAiAgents(weather).ask()
            told.append([call.args[0].span_data.type for call in processor.on_span_end.call_args_list])
    finally:
        agents.set_tracing_disabled(True)
        agents.set_trace_processors([])
    assert told[0] == told[1] != []
    assert len(spans(warlock.only_run())) == 4
