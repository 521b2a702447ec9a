"""What holds for each framework, with the real package against the scripted provider."""

import asyncio
import inspect

import pytest
from openai import AsyncOpenAI

import traces
from example.provider import error
from tests.capture.frameworks import drivers
from tests.capture.frameworks.drivers import asks, outline, refund, says, weather
from tests.support.api import spans
from traces import safety
from traces import spans as host_spans
from traces.capture.patching import marked
from traces.context import Scope, current_scope

LOOP = ["agent Support", "  model Round 1 → weather", "  tool weather", "  model Round 2 → answer"]


@pytest.fixture(params=[drivers.PydanticAi, drivers.LangChain, drivers.OpenAiAgents])
def make(request):
    yield request.param
    assert not host_spans.open_spans


async def ignore(text):
    pass


def drive(agent, mode):
    if mode == "sync":
        return agent.ask()
    return asyncio.run(agent.ask_async() if mode == "async" else agent.stream(ignore))


def method_at(site):
    file, _, line = site.rpartition(":")
    assert file == drivers.__file__
    above = inspect.getsource(drivers).splitlines()[: int(line)]
    return next(text for text in reversed(above) if "def " in text).split("def ")[1].partition("(")[0]


@pytest.mark.parametrize(
    ("mode", "method"), [("sync", "ask"), ("async", "ask_async"), ("streamed", "stream")]
)
def test_a_tool_loop_is_one_run_that_counts_each_call_once(make, mode, method, provider, warlock):
    provider.queue(asks("weather"), says())
    drive(make(weather), mode)
    run, [row] = warlock.only_run(), warlock.runs()
    assert outline(run) == LOOP
    assert (row["calls"], row["toolCalls"], row["usage"]["total"]) == (2, 1, 200)
    assert "sessionId" not in row
    [tool] = spans(run, "tool")
    assert (tool["attributes"]["origin"], tool["attributes"]["callId"]) == ("builtin", "call_weather")
    for call in spans(run, "model"):
        assert "reportedBy" not in call["attributes"]
        assert method_at(call["attributes"]["callSite"]) == method


@pytest.mark.parametrize("mode", ["sync", "async", "streamed"])
def test_a_refused_call_fails_the_run(make, mode, provider, warlock):
    provider.queue(error(400, "No such model"))
    with pytest.raises(Exception, match="No such model"):
        drive(make(), mode)
    run = warlock.only_run()
    assert outline(run) == ["agent Support (failed)", "  model Failed call (failed)"]
    assert "No such model" in run["root"]["error"]["message"]


def test_cancelling_a_stream_cancels_its_run(make, provider, warlock):
    provider.queue(says("One two three four", pause_after=3))

    async def cancel_at_first_word():
        begun = asyncio.Event()

        async def note(text):
            begun.set()

        task = asyncio.create_task(make().stream(note))
        task.add_done_callback(lambda _: begun.set())
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_at_first_word())
    assert outline(warlock.only_run()) == ["agent Support (cancelled)", "  model Cancelled call (cancelled)"]


def test_cancelling_during_a_tool_cancels_both(make, provider, warlock):
    async def cancel_in_tool():
        async def weather(city: str) -> str:
            """Hang."""
            task.cancel()
            await asyncio.Event().wait()

        task = asyncio.create_task(make(weather).ask_async())
        with pytest.raises(asyncio.CancelledError):
            await task

    provider.queue(asks("weather"))
    asyncio.run(cancel_in_tool())
    assert outline(warlock.only_run()) == ["agent Support (cancelled)", LOOP[1], "  tool weather (cancelled)"]


def test_a_tool_that_raises_is_failed_with_its_error(make, provider, warlock):
    def weather(city: str) -> str:
        """Break."""
        raise KeyError("no station")

    provider.queue(asks("weather"), says())
    if make is drivers.OpenAiAgents:  # It hands the error to the model.
        make(weather).ask()
    else:
        with pytest.raises(KeyError):
            make(weather).ask()
    [tool] = spans(warlock.only_run(), "tool")
    assert (tool["status"], tool["error"]["type"]) == ("failed", "KeyError")


def test_parallel_tools_each_hold_their_own_work(make, provider, warlock):
    async def ask():
        both = asyncio.Barrier(2)

        async def weather(city: str) -> str:
            """Ask another agent."""
            await both.wait()
            return await make(name="Forecaster").ask_async()

        async def refund(city: str) -> str:
            """Call the SDK."""
            await both.wait()
            with traces.run("Audit", type="workflow"):
                await AsyncOpenAI().chat.completions.create(model="m", messages=[])
            return "Done"

        await make(weather, refund).ask_async()

    provider.queue(asks("weather", "refund"))
    with traces.run("Ticket"):
        asyncio.run(ask())
    run = warlock.only_run()
    assert outline(run)[:2] == ["agent Ticket", "  agent Support"]
    assert {tool["name"]: outline({"root": tool})[1:] for tool in spans(run, "tool")} == {
        "weather": ["  agent Forecaster", "    model Answer"],
        "refund": ["  workflow Audit", "    model Answer"],
    }


def test_the_readers_own_call_during_a_stream_is_not_the_agents(make, provider, warlock):
    async def translate(text):
        await AsyncOpenAI().chat.completions.create(model="m", messages=[])

    provider.queue(says("Sunny"))
    with traces.run("View"):
        asyncio.run(make().stream(translate))
    assert outline(warlock.only_run()) == [
        "agent View",
        "  agent Support",
        "    model Answer",
        "  model Answer",
    ]


def test_runs_side_by_side_in_a_request_keep_their_own_calls(make, provider, warlock):
    async def together():
        await asyncio.gather(make(weather, name="A").ask_async(), make(weather, name="B").ask_async())

    def reply(request):
        return says() if request.json["messages"][-1]["role"] == "tool" else asks("weather")

    provider.queue(*[reply] * 4)
    with marked({current_scope: Scope("r1", "r1")}):
        asyncio.run(together())
    found = sorted(outline(warlock.run(row["traceId"])) for row in warlock.runs(requestId="r1"))
    assert found == [["agent A", *LOOP[1:]], ["agent B", *LOOP[1:]]]


def test_the_frameworks_session_is_used_unless_the_app_names_one(make, warlock):
    make().ask(session="theirs")
    with traces.run("Chat", session_id="mine"):
        make().ask(session="theirs")
    assert [run["sessionId"] for run in warlock.runs()] == ["mine", "theirs"]


def test_without_observe_all_only_runs_are_recorded(make, provider, warlock):
    warlock.configure(OBSERVE_ALL=False)
    provider.queue(asks("weather"), says(), asks("weather"), says())
    make(weather).ask()
    with traces.run("Wanted"):
        make(weather).ask()
    assert outline(warlock.only_run()) == ["agent Wanted", *(f"  {line}" for line in LOOP)]


@pytest.mark.parametrize("mode", ["sync", "streamed"])
def test_debug_off_records_nothing_and_sends_the_same_bytes(make, mode, provider, warlock, override):
    results = []
    for debug in (False, True):
        override(DEBUG=debug)
        provider.queue(asks("weather", "refund"), says())
        results.append(drive(make(weather, refund), mode))
    sent = [(request.path, dict(request.headers), request.body) for request in provider.received]
    assert (results[0], sent[:2]) == (results[1], sent[2:])
    assert len(warlock.runs()) == 1


@pytest.mark.allow_faults
def test_an_adapter_that_breaks_mid_run_is_named_and_spares_the_app(make, provider, warlock, monkeypatch):
    def changed(*args, **kwargs):
        raise AttributeError("renamed in this version")

    for module in ("pydantic_ai", "langchain", "openai_agents_tools"):
        monkeypatch.setattr(f"traces.capture.{module}.open_tool", changed)
    provider.queue(asks("weather"), says())
    assert make(weather).ask() == "It is sunny"
    assert safety.broken_hooks.pop(make.library) == "AttributeError: renamed in this version"
    assert outline(warlock.only_run()) == [*LOOP[:2], "  tool weather (inferred)", LOOP[3]]
