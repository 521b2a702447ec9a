"""The same agent in each framework, and a run's tree as text."""

import agents
import langchain.agents
import pydantic_ai
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel

from example.provider import Answer, ToolCall, Usage
from tests.support.api import spans

MODEL = "gpt-4o-mini"

agents.set_trace_processors([])  # The default one uploads.


def weather(city: str) -> str:
    """Tell the weather."""
    return f"Sunny in {city}"


def refund(city: str) -> str:
    """Pay money back."""
    return "Refunded"


def asks(*names):
    calls = [ToolCall(name, {"city": "Oslo"}, id=f"call_{name}") for name in names]
    return Answer("", tool_calls=calls, usage=Usage(input=80, output=20))


def says(text="It is sunny", **options):
    return Answer(text, usage=Usage(input=90, output=10), **options)


def outline(run):
    """One line for each span, indented by depth, with any status but `completed`."""

    def lines(span, depth):
        status = "" if span["status"] == "completed" else f" ({span['status']})"
        inferred = " (inferred)" if span["attributes"].get("inferred") else ""
        yield f"{'  ' * depth}{span['type']} {span['name']}{status}{inferred}"
        for child in span["children"]:
            yield from lines(child, depth + 1)

    return list(lines(run["root"], 0))


def first_exposure(warlock):
    return warlock.get(f"/api/calls/{spans(warlock.only_run(), 'model')[0]['spanId']}")


def weather_origins(warlock):
    """The origin of the one tool, where it was advertised and where it ran to its end."""
    [advertised], [ran] = first_exposure(warlock)["tools"], spans(warlock.only_run(), "tool")
    assert ran["status"] == "completed"
    return advertised["origin"], ran["attributes"]["origin"]


def mcp_server():
    from mcp.server import MCPServer

    server = MCPServer("forecasts")
    server.tool()(weather)
    return server


class PydanticAi:
    library = "pydantic_ai"

    def __init__(self, *tools, name="Support", **options):
        model = options.pop("model", None) or OpenAIChatModel(MODEL)
        self.agent = pydantic_ai.Agent(model, name=name, tools=tools, **options)

    def ask(self, session=None):
        return self.agent.run_sync("Weather?", conversation_id=session).output

    async def ask_async(self):
        return (await self.agent.run("Weather?")).output

    async def stream(self, each):
        async with self.agent.run_stream("Weather?") as result:
            async for text in result.stream_text(delta=True, debounce_by=None):
                await each(text)


class LangChain:
    library = "langchain_core"

    def __init__(self, *tools, name="Support", **options):
        model = options.pop("model", None) or chat_model()
        self.agent = langchain.agents.create_agent(model, tools, name=name, **options)

    def ask(self, session=None):
        config = {"configurable": {"thread_id": session}} if session else None
        return self.agent.invoke({"messages": "Weather?"}, config)["messages"][-1].text

    async def ask_async(self):
        return (await self.agent.ainvoke({"messages": "Weather?"}))["messages"][-1].text

    async def stream(self, each):
        async for message, _ in self.agent.astream({"messages": "Weather?"}, stream_mode="messages"):
            if message.text and message.type != "tool":
                await each(message.text)


def chat_model(**options):
    # Its own async client would be shared between tests, and so between event loops.
    client = AsyncOpenAI()
    shared = {"root_async_client": client, "async_client": client.chat.completions}
    # Its chunk timeout uses `asyncio.wait_for`, which on Python 3.11 can swallow a cancellation.
    shared["stream_chunk_timeout"] = None
    return ChatOpenAI(model=MODEL, stream_usage=True, use_responses_api=False, **shared, **options)


class OpenAiAgents:
    library = "agents"

    def __init__(self, *tools, name="Support", **options):
        model = options.pop("model", None) or agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI())
        tools = [tool if hasattr(tool, "on_invoke_tool") else agents.function_tool(tool) for tool in tools]
        settings = agents.ModelSettings(include_usage=True)
        self.agent = agents.Agent(name, model=model, tools=tools, model_settings=settings, **options)

    def ask(self, session=None):
        config = agents.RunConfig(group_id=session)
        return agents.Runner.run_sync(self.agent, "Weather?", run_config=config).final_output

    async def ask_async(self):
        return (await agents.Runner.run(self.agent, "Weather?")).final_output

    async def stream(self, each):
        async for event in agents.Runner.run_streamed(self.agent, "Weather?").stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                await each(event.data.delta)
