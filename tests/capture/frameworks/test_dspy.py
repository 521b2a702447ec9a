"""DSPy's programs, on the engine that it uses by default."""

import asyncio

import dspy
import pytest

from example.provider import Answer, error


class Plain(dspy.ChatAdapter):
    def parse(self, signature, completion):
        return {"answer": completion}


def called(program):
    return program(question="Where is it?")


async def awaited(program):
    return await program.acall(question="Where is it?")


async def streamed(program):
    stream = dspy.streamify(program, is_async_program=True)
    return [item async for item in stream(question="Where is it?")][-1]


@pytest.mark.parametrize("use", [called, awaited, streamed])
def test_a_retried_prediction_is_one_call(use, provider, only_call, text_of):
    provider.queue(error(429, retry_after=0.001), Answer("In Oslo", encoding="gzip"))
    model = dspy.LM("openai/m", api_base=f"{provider.url}/v1", api_key="k", cache=False, model_type="chat")
    with dspy.context(lm=model, adapter=Plain()):
        result = use(dspy.Predict("question -> answer"))
        prediction = result if use is called else asyncio.run(result)
    call = only_call()
    assert prediction.answer == text_of(call) == "In Oslo"
    assert [attempt["httpStatus"] for attempt in call["attempts"]] == [429, 200]
    assert (call["status"], call["usage"]["total"]) == ("completed", 15)


def test_a_response_that_is_closed_unread_ends_though_the_app_still_holds_it(provider, only_call):
    from dspy._vendor.lm15.transports import StdlibTransport, TransportRequest

    body = b'{"model": "m", "messages": [], "stream": true}'
    with StdlibTransport() as transport:
        response = transport.stream(
            TransportRequest("POST", f"{provider.url}/v1/chat/completions", body=body)
        )
        response.close()
        assert only_call()["status"] == "cancelled"
