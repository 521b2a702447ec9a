"""What a framework says of a call that never passed an HTTP hook."""

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from openai.types.responses import ResponseCodeInterpreterToolCall
from pydantic_ai import RequestUsage, messages
from pydantic_ai.models.function import FunctionModel

from tests.capture.frameworks.drivers import OpenAiAgents, PydanticAi

USAGE = {"input_tokens": 70, "output_tokens": 30}


def with_langchain(inputs=None, **details):
    blocks = [{"type": "server_tool_call", "id": "1", "name": "code_interpreter", "args": {}}]
    usage, metadata = (
        USAGE | {"total_tokens": 100, "input_token_details": inputs or {}},
        {"model_name": "own", **details},
    )
    reply = AIMessage(content_blocks=blocks, usage_metadata=usage, response_metadata=metadata)
    GenericFakeChatModel(messages=iter([reply])).invoke("Plot it")


def with_pydantic_ai():
    parts = [messages.NativeToolCallPart("code_interpreter"), messages.TextPart("Done")]
    reply = messages.ModelResponse(parts, usage=RequestUsage(**USAGE))
    PydanticAi(model=FunctionModel(lambda *_: reply, model_name="own")).ask()


def with_agents():
    ran = ResponseCodeInterpreterToolCall(
        id="1", container_id="c", status="completed", type="code_interpreter_call"
    )
    model = ScriptedModel([[ran, assistant_message("Done")]], default_usage=agents.Usage(1, **USAGE))
    OpenAiAgents(model=model).ask()


@pytest.mark.parametrize("ask", [with_langchain, with_pydantic_ai, with_agents])
def test_a_hosted_tool_makes_its_cost_partial(ask, warlock, only_call):
    warlock.configure(PRICES={name: {"input": 1, "output": 1} for name in ("own", "ScriptedModel")})
    ask()
    call = only_call()
    assert (call["cost"], call["costPartial"], call["attributes"]["costOmits"]) == (
        0.0001,
        True,
        ["code interpreter"],
    )


def test_one_that_the_provider_stopped_is_incomplete(warlock, only_call):
    with_langchain(finish_reason="SAFETY")
    assert only_call()["status"] == "incomplete"


def test_langchains_other_names_for_cache_counts_are_read(warlock, only_call):
    inputs = {"flex": 40, "flex_cache_read": 30, "cache_creation": 0, "ephemeral_1h_input_tokens": 20}
    with_langchain(inputs, service_tier="flex")
    usage = only_call()["usage"]
    assert (usage["cachedTokens"], usage["cacheWriteTokens"]) == (30, 20)
