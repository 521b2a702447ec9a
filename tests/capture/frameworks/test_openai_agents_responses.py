"""The Agents SDK on its default API, Responses, which has tools that are not functions."""

import asyncio
from unittest.mock import Mock, NonCallableMock

import agents
import pytest
from openai import AsyncOpenAI

from example.provider import raw
from tests.capture.frameworks.drivers import MODEL, outline, weather
from tests.capture.frameworks.test_openai_agents import run
from tests.formats.wire import named_sse
from tests.support.api import spans

SAYS = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
CALLS = {
    "weather": {"type": "function_call", "name": "weather", "arguments": '{"city": "Oslo"}'},
    "sql": {"type": "custom_tool_call", "name": "sql", "input": "SELECT 1"},
    "shell": {"type": "shell_call", "action": {"commands": ["ls"]}},
    "local_shell": {"type": "local_shell_call", "action": {"type": "exec", "command": ["ls"], "env": {}}},
    "apply_patch": {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "old.txt"}},
    "computer": {"type": "computer_call", "action": {"type": "screenshot"}, "pending_safety_checks": []},
}


def tool(name, work, **options):
    """None of them touches the machine: `work` stands for all that they do."""
    computer = NonCallableMock(agents.Computer, screenshot=work, environment="browser", dimensions=(8, 6))
    return {
        "weather": lambda: agents.function_tool(weather),
        "sql": lambda: agents.CustomTool("sql", "Query", work, **options),
        "shell": lambda: agents.ShellTool(work, **options),
        "local_shell": lambda: agents.LocalShellTool(work),
        "apply_patch": lambda: agents.ApplyPatchTool(Mock(delete_file=work), **options),
        "computer": lambda: agents.ComputerTool(computer),
    }[name]()


def agent_that_uses(name, work, provider, streamed=False, **options):
    for number, item in enumerate([CALLS[name] | {"call_id": "c1"}, SAYS]):
        output = [item | {"id": f"item_{number}", "status": "completed"}]
        details = {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        usage = {"input_tokens": 80, "output_tokens": 20, "total_tokens": 100, **details}
        whole = {
            "id": f"resp_{number}",
            "model": MODEL,
            "status": "completed",
            "output": output,
            "usage": usage,
        }
        events = named_sse({"type": "response.completed", "response": whole})
        provider.queue(raw(events, content_type="text/event-stream") if streamed else raw(whole))
    model = agents.OpenAIResponsesModel(MODEL, AsyncOpenAI())
    return agents.Agent("Support", model=model, tools=[tool(name, work, **options)])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_tool_is_timed_once(name, streamed, provider, warlock):
    agent = agent_that_uses(name, lambda *_: "AAAA", provider, streamed)
    assert asyncio.run(run(agent, "Go", streamed)).final_output == "Done"
    found = warlock.only_run()
    assert outline(found) == [
        "agent Support",
        f"  model Round 1 → {name}",
        f"  tool {name}",
        "  model Round 2 → answer",
    ]
    assert found["usage"]["total"] == 200


def test_history_that_the_server_holds_is_one_loop(provider, warlock):
    asyncio.run(run(agent_that_uses("weather", None, provider), "Go", False, auto_previous_response_id=True))
    assert provider.received[1].json["previous_response_id"] == "resp_0"
    assert outline(warlock.only_run())[2:] == ["  tool weather", "  model Round 2 → answer"]


@pytest.mark.parametrize("name", ["sql", "shell", "apply_patch"])
def test_an_error_that_the_sdk_passes_to_the_model_fails_only_the_tool(name, provider, warlock):
    asyncio.run(run(agent_that_uses(name, lambda *_: 1 / 0, provider), "Go", False))
    [failed] = spans(found := warlock.only_run(), "tool")
    assert (found["root"]["status"], failed["status"]) == ("completed", "failed")
    assert failed["error"]["type"] == "ZeroDivisionError"


@pytest.mark.parametrize("name", ["sql", "shell", "apply_patch"])
@pytest.mark.parametrize(("verdict", "consent"), [("approve", "approved"), ("reject", "denied")])
def test_approval_is_shown(name, verdict, consent, provider, warlock):
    async def pause_and_resume():
        agent = agent_that_uses(name, lambda *_: "ok", provider, needs_approval=True)
        paused = await run(agent, "Go", False)
        state = paused.to_state()
        getattr(state, verdict)(paused.interruptions[0])
        await run(agent, state, False)

    asyncio.run(pause_and_resume())
    rows = warlock.runs()[::-1]
    tools = [tool for row in rows for tool in spans(warlock.run(row["traceId"]), "tool")]
    assert [tool["attributes"]["consent"] for tool in tools] == ["requested", consent]
    assert [row["toolCalls"] for row in rows] == [0, int(verdict == "approve")]
