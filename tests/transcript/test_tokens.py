import pytest

import traces
from example.provider import Answer, ToolCall, Usage, raw
from tests.transcript.chats import WEATHER, calls, only_conversation
from tests.transcript.sample import PIXEL


def estimates(call):
    return {share.get("name", share["kind"]): share.get("tokens") for share in call["tokens"]["estimates"]}


def test_estimates_follow_length_and_add_up_to_the_reported_prompt(warlock, chat):
    talk = chat(traces.section("Rule. " * 500, origin="project", label="rules"), tools=[WEATHER])
    asked = talk.say("Weather?", Answer("", tool_calls=[ToolCall("weather")], usage=Usage(700, 9)))
    talk.give(asked, "x" * 30_000, Answer("Cold", usage=Usage(9001, 3, cached=512)))
    shares = estimates(calls(warlock)[1])
    assert list(shares) == ["rules", "tools", "history", "tool-results"]
    assert sum(shares.values()) == 9001
    assert shares["tool-results"] == pytest.approx(shares["rules"] * 10, rel=0.01)
    growth = only_conversation(warlock)["contextGrowth"]
    assert [(point["prompt"], point.get("cached"), point["output"]) for point in growth] == [
        (700, None, 9),
        (9001, 512, 3),
    ]


def test_an_image_takes_what_the_text_does_not_explain(warlock, chat):
    parts = [{"type": "text", "text": "x" * 40}, {"type": "image_url", "image_url": {"url": PIXEL}}]
    chat().say(parts, Answer("A dot", usage=Usage(1010)))
    assert estimates(calls(warlock)[0]) == {"history": 10, "unmeasured": 1000}


def test_the_split_adds_up_where_input_leaves_the_cache_out(warlock, provider, anthropic_client):
    warlock.configure(PRICES={"m": {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 2}})
    provider.queue(Answer("Hi", usage=Usage(100, 20, cached=800, cache_write=50)))
    anthropic_client.messages.create(model="m", max_tokens=99, messages=[{"role": "user", "content": "Hi"}])
    [call] = calls(warlock)
    split = call["tokens"]["split"]
    assert call["tokens"]["prompt"] == 950
    assert {kind: part["tokens"] for kind, part in split.items()} == {
        "fresh": 100,
        "cached": 800,
        "cacheWrite": 50,
        "output": 20,
    }
    assert sum(part["cost"] for part in split.values()) == pytest.approx(call["cost"])


def test_without_reported_usage_there_are_shares_but_no_figures(warlock, chat):
    chat().say(
        "Hi", raw({"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]})
    )
    assert calls(warlock)[0]["tokens"] == {"estimates": [{"kind": "history", "share": 1}], "split": {}}
