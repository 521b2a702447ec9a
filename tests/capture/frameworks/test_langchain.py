import asyncio
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.mcp import MCPAdapter
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListLLM, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command, interrupt

import traces
from example.provider import error
from tests.capture.frameworks.drivers import (
    LangChain,
    PydanticAi,
    asks,
    chat_model,
    mcp_server,
    outline,
    refund,
    says,
    weather,
    weather_origins,
)
from tests.support.api import spans

PROMPT = ChatPromptTemplate([("user", "{text}")])
THREAD = {"configurable": {"thread_id": 7}}


def fake(**options):
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    answers = [
        AIMessage("Hi there", usage_metadata=usage, response_metadata={"model_name": "fake"}) for _ in "ab"
    ]
    return GenericFakeChatModel(messages=iter(answers), **options)


@pytest.mark.parametrize("use", [lambda c, i: c.invoke(i), lambda c, i: list(c.stream(i))])
def test_a_chain_shows_its_call_and_none_of_its_plumbing(use, warlock):
    use((PROMPT | chat_model() | StrOutputParser()).with_config(run_name="Summarise"), {"text": "Hi"})
    assert outline(warlock.only_run()) == ["workflow Summarise", "  model Answer"]


def test_a_chain_that_calls_no_model_is_no_run(warlock):
    (PROMPT | RunnableLambda(str)).invoke({"text": "Hi"})
    assert warlock.runs() == []


def test_each_input_of_a_batch_is_its_own_run_named_after_the_caller(warlock):
    def triage():
        (PROMPT | chat_model()).batch([{"text": "a"}, {"text": "b"}])

    triage()
    assert [outline(warlock.run(row["traceId"])) for row in warlock.runs()] == [
        ["workflow triage", "  model Answer"]
    ] * 2


@pytest.mark.parametrize("model", [chat_model, fake])
def test_generate_counts_each_prompt_once(model, warlock):
    prompts = [[HumanMessage("a")], [HumanMessage("b")]]
    with traces.run("Both"):
        model().generate(prompts)
        asyncio.run(model().agenerate(prompts))
    assert outline(warlock.only_run()) == ["agent Both", *["  model Answer"] * 4]


def test_a_prompt_that_generate_never_reached_is_no_call(provider, warlock):
    provider.queue(error(400, "Refused"))
    with pytest.raises(Exception, match="Refused"):
        chat_model().generate([[HumanMessage("a")], [HumanMessage("b")]])
    gc.collect()
    assert [(row["status"], row["calls"]) for row in warlock.runs()] == [("failed", 1)]


def test_a_hand_written_loop_is_one_run(provider, warlock):
    async def chat():
        model, messages = chat_model().bind_tools([weather]), [HumanMessage("Weather?")]
        messages.append(await model.ainvoke(messages))
        messages.append(await tool(weather).ainvoke(messages[-1].tool_calls[0]))
        await model.ainvoke(messages)

    provider.queue(asks("weather"), says())
    asyncio.run(chat())
    assert outline(warlock.only_run()) == [
        "agent chat",
        "  model Round 1 → weather",
        "  tool weather",
        "  model Round 2 → answer",
    ]


def test_a_model_with_no_wire_counts_but_its_cache_hit_does_not(warlock):
    warlock.configure(PRICES={"fake": {"input": 1, "output": 10}})
    model = fake(cache=InMemoryCache())
    assert model.invoke("Hi").text == model.invoke("Hi").text
    [call] = spans(warlock.only_run(), "model")
    assert (call["model"], call["usage"]["total"], call["cost"]) == ("fake", 1100, pytest.approx(0.002))
    assert call["attributes"]["reportedBy"] == "langchain"


@pytest.mark.parametrize("model", [chat_model, fake])
def test_a_stream_of_protocol_events_counts_once(model, warlock):
    assert model().stream_events("Hi", version="v3").output.text
    assert [(row["status"], row["calls"]) for row in warlock.runs()] == [("completed", 1)]


def test_a_session_in_a_chains_or_a_models_config_is_kept(warlock):
    (PROMPT | chat_model()).invoke({"text": "Hi"}, {"configurable": {"session_id": "a"}})
    chat_model().invoke("Hi", {"metadata": {"conversation_id": "b"}})
    assert [row["sessionId"] for row in warlock.runs()] == ["b", "a"]


def test_leaving_an_agents_stream_cancels_its_run(provider, warlock):
    provider.queue(asks("weather"))
    for _ in LangChain(weather).agent.stream({"messages": "Hi"}):
        break
    assert outline(warlock.only_run()) == ["agent Support (cancelled)", "  model Round 1 → weather"]


def test_another_frameworks_agent_in_a_tool_is_nested(provider, warlock):
    def weather(city: str) -> str:
        """Delegate."""
        return PydanticAi(name="Forecaster").ask()

    provider.queue(asks("weather"))
    LangChain(weather).ask()
    [span] = spans(warlock.only_run(), "tool")
    assert outline({"root": span}) == ["tool weather", "  agent Forecaster", "    model Answer"]


def test_a_text_completion_model_counts(warlock):
    FakeListLLM(responses=["a"]).invoke("Hi")
    assert warlock.runs()[0]["calls"] == 1


def test_a_wire_call_between_the_chunks_of_a_fake_stream_hides_nothing(warlock):
    with traces.run("View"):
        stream = fake().stream("Hi")
        next(stream)
        chat_model().invoke("Translate")
        stream.close()
    assert outline(warlock.only_run()) == [
        "agent View",
        "  model Cancelled call (cancelled)",
        "  model Answer",
    ]


def test_a_model_that_sends_from_its_own_thread_counts_once(warlock):
    class Threaded(ChatOpenAI):
        def _generate(self, messages, stop=None, run_manager=None, **options):
            with ThreadPoolExecutor() as pool:
                return pool.submit(super()._generate, messages).result()

    Threaded(model="gpt-4o-mini", use_responses_api=False).invoke("Hi")
    assert [row["calls"] for row in warlock.runs()] == [1]


def test_a_graph_shows_its_nodes_and_an_interrupt_is_no_failure(warlock, openai_client):
    def classify(state):
        openai_client.chat.completions.create(model="m", messages=[])

    def review(state):
        interrupt("Send it?")

    steps = [classify, ("answer", LangChain().agent), review]
    graph = StateGraph(MessagesState).add_sequence(steps).set_entry_point("classify")
    graph.compile(InMemorySaver(), name="Inbox").invoke({"messages": "Hi"}, THREAD)
    run = warlock.only_run(sessionId="7")
    assert outline(run) == [
        "workflow Inbox",
        "  workflow classify",
        "    model Answer",
        "  workflow answer",
        "    agent Support",
        "      model Answer",
        "  workflow review (incomplete)",
    ]


def test_a_tool_names_its_mcp_server(provider, warlock):
    async def ask():
        async with MCPAdapter(mcp_server()) as adapter:
            await LangChain(*await adapter.list_tools()).ask_async()

    provider.queue(asks("weather"), says())
    asyncio.run(ask())
    assert weather_origins(warlock) == ("mcp:forecasts", "mcp:forecasts")


@pytest.mark.parametrize("per_call", [False, True])
@pytest.mark.parametrize(("verdict", "consent"), [("approve", "approved"), ("reject", "denied")])
def test_approval_is_shown_and_only_a_dispatched_tool_counts(verdict, consent, per_call, provider, warlock):
    gate = HumanInTheLoopMiddleware({"refund": True}, **({"interrupt_mode": "per_call"} if per_call else {}))
    agent = LangChain(refund, middleware=[gate], checkpointer=InMemorySaver()).agent
    provider.queue(asks("refund"), says())
    agent.invoke({"messages": "Refund"}, THREAD)
    decision = {"type": verdict}
    agent.invoke(Command(resume=decision if per_call else {"decisions": [decision]}), THREAD)
    rows = warlock.runs()[::-1]
    tools = [span for row in rows for span in spans(warlock.run(row["traceId"]), "tool")]
    assert [span["attributes"]["consent"] for span in tools] == ["requested", consent]
    assert [(row["status"], row["toolCalls"]) for row in rows] == [
        ("completed", 0),
        ("completed", int(verdict == "approve")),
    ]


def test_the_app_sees_no_handler_and_the_same_events(provider, warlock, override):
    async def events():
        provider.queue(asks("weather"), says())
        stream = LangChain(weather).agent.astream_events({"messages": "Hi"}, version="v2")
        return [(event["event"], event["name"]) async for event in stream]

    callbacks = RunnableLambda(lambda _, config: config["callbacks"]).invoke(None)
    assert pickle.loads(pickle.dumps(callbacks)).handlers == []
    watched = asyncio.run(events())
    assert len(spans(warlock.only_run())) == 4
    override(DEBUG=False)
    assert asyncio.run(events()) == watched
