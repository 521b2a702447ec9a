import asyncio

import litellm
import pytest

from example.provider import Answer, Usage, error
from tests.support.api import spans

pytestmark = pytest.mark.filterwarnings("ignore:.*ReadOnly")

USAGE = Usage(input=200, output=20, cached=800)


def request(provider, **options):
    messages = [{"role": "user", "content": "Hi"}]
    where = {"model": "anthropic/claude-sonnet-4-5", "api_base": provider.url, "api_key": "made-up"}
    return {"max_tokens": 50, "messages": messages, **where, **options}


async def send(options):
    response = await litellm.anthropic_messages(**options)
    return [chunk async for chunk in response] if options["stream"] else response


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_counts_once_with_its_tokens_and_price(stream, provider, warlock):
    warlock.configure(PROVIDERS={"127.0.0.1": "anthropic"})
    provider.queue(Answer("Hi there", usage=USAGE))
    asyncio.run(send(request(provider, stream=stream)))
    [call] = spans(warlock.only_run(), "model")
    assert (call["status"], call["model"], call["usage"]["total"]) == ("completed", "claude-sonnet-4-5", 1020)
    assert call["cost"] == pytest.approx(0.00114)


def test_a_refused_call_is_failed(provider, warlock):
    provider.queue(error(400, "No such model"))
    with pytest.raises(Exception, match="No such model"):
        asyncio.run(litellm.anthropic_messages(**request(provider)))
    assert [(run["status"], run["calls"]) for run in warlock.runs()] == [("failed", 1)]
