"""Tokens and cost, from a real SDK's call to the JSON API."""

import pytest

import traces
from example.provider import Answer, Usage, raw
from tests.capture.sdks import QUESTION, SDKS, ask
from tests.formats.samples import SAMPLES

DOLLAR_A_TOKEN = 1_000_000


@pytest.fixture(autouse=True)
def prices(warlock):
    rates = {"input": 1, "output": 5, "cache_read": 0.1}
    warlock.configure(PRICES={"m": {name: rate * DOLLAR_A_TOKEN for name, rate in rates.items()}})


@pytest.mark.parametrize(("name", "reported"), [("openai-chat", 1000), ("anthropic", 200)])
def test_both_cache_conventions_come_to_the_same(name, reported, provider, only_call):
    provider.queue(Answer("Hi", usage=Usage(input=reported, output=0, cached=800)))
    ask(SDKS[name], "sync", provider.url)
    usage = only_call()["usage"]
    assert (usage["input"], usage["total"]) == (reported, 1000)
    assert (usage["cost"]["input"], usage["cost"]["cachedInput"]) == (200, 80)


def test_thinking_is_billed_once_however_it_is_reported(provider, warlock):
    counts = {"promptTokenCount": 0, "candidatesTokenCount": 100, "thoughtsTokenCount": 400}
    provider.queue(raw(SAMPLES["gemini"].whole | {"usageMetadata": counts}))
    provider.queue(Answer("Hi", usage=Usage(input=0, output=500, reasoning=400)))
    ask(SDKS["gemini"], "sync", provider.url)
    ask(SDKS["openai-chat"], "sync", provider.url)
    assert [(run["usage"]["output"], run["cost"]) for run in warlock.runs()] == [(500, 2500)] * 2


def test_a_stream_without_usage_is_unreported_and_unaltered(provider, only_call):
    ask(SDKS["openai-chat"], "sync", provider.url, stream=True)
    assert "stream_options" not in provider.received[0].json
    assert only_call().get("usage", {}).keys().isdisjoint({"input", "output", "total"})


def test_a_deployment_is_priced_by_the_model_that_answers(provider, warlock):
    import openai

    client = openai.AzureOpenAI(azure_endpoint=provider.url, api_key="k", api_version="1")
    provider.queue(Answer("Hi", model="m"), Answer("Hi", model="unheard-of"))
    with traces.run("both"):
        for _ in range(2):
            client.chat.completions.create(model="support-prod", messages=QUESTION)
    [run] = warlock.runs()
    assert (run["cost"], run["costPartial"], run["usage"]["total"]) == (35, True, 30)
    assert "cost" not in warlock.only_run()["root"]["children"][1]["usage"]


def test_embeddings_have_input_and_no_output(provider, openai_client, only_call):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5]}]
    provider.queue(raw({"data": data, "model": "m", "usage": {"prompt_tokens": 8, "total_tokens": 8}}))
    assert openai_client.embeddings.create(model="m", input="Hi").data[0].embedding == [0.5]
    call = only_call()
    assert (call["name"], call["usage"]["input"], "output" in call["usage"]) == ("Embeddings", 8, False)
