import re

import pytest

from example.provider import Answer
from tests.support.api import spans
from tests.support.example import serve_example

OPENAI, ANTHROPIC = "openai/gpt-5.4-mini", "anthropic/claude-sonnet-4-6"


def calls(example, run):
    return spans(example.run(run["traceId"]), "model")


def test_the_dashboard_has_priced_runs_at_first_open(example):
    oldest = example.runs()[-6:]
    assert all(run["cost"] > 0 for run in oldest)
    assert oldest[-1]["name"] == "Triage tickets"


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("tool-loop", {"status": "completed", "toolCalls": 4}),
        ("retry", {"status": "completed", "retries": 1}),
        ("cut-off", {"status": "incomplete", "truncatedTrips": 1}),
        ("failure", {"status": "failed"}),
        ("cancellation", {"status": "cancelled"}),
        ("background-job", {"status": "completed", "name": "Triage tickets"}),
        ("hand-over", {"status": "completed", "models": [OPENAI, ANTHROPIC], "costPartial": False}),
        ("image", {"status": "completed", "models": [OPENAI]}),
    ],
)
def test_a_scenario_gives_its_run(example, scenario, expected):
    run = example.play(scenario)
    assert {key: run[key] for key in expected} == expected


def test_a_streamed_answer_is_linked_to_its_request(example):
    response = example.post("/scenarios/streamed/")
    assert response.text.startswith("You can return anything")
    [call] = calls(example, example.run_of(response))
    assert call["attributes"]["timeToFirstToken"] < call["duration"]


def test_a_steady_prompt_is_cached_and_one_with_the_time_is_not(example):
    steady = calls(example, example.play("tool-loop"))[-1]["usage"]
    timed = calls(example, example.play("cache-miss"))[-1]["usage"]
    assert steady["cachedTokens"] >= 1024
    assert (timed["cachedTokens"], timed["input"] > 1024) == (0, True)


@pytest.mark.parametrize(
    ("decision", "said", "tools"), [("deny", "not approved", 0), ("approve", "I have refunded $77.00", 1)]
)
def test_a_refund_waits_for_a_decision(example, decision, said, tools):
    [action] = re.findall(r'action="([^"]+)"', example.post("/scenarios/consent/").text)
    response = example.post(action, decision=decision)
    assert said in response.text
    assert example.run_of(response)["toolCalls"] == tools


def test_a_real_server_is_used_only_by_name_and_never_with_a_key_from_the_environment(provider, tmp_path):
    provider.queue(Answer("From the named server."))
    env = {"EXAMPLE_OPENAI_URL": f" {provider.url}/v1\n", "OPENAI_API_KEY": "not-to-be-spent"}
    with serve_example(tmp_path, **env) as example:
        assert provider.received == []
        response = example.post("/scenarios/cut-off/")
        assert "From the named server." in response.text
        assert "cost" not in example.run_of(response)
    [request] = provider.received
    assert request.headers["authorization"] == "Bearer none"


def test_sdk_variables_do_not_redirect_the_example(provider, example):
    assert example.play("cut-off")["models"] == [OPENAI]
    assert provider.received == []
