"""A tool that is timed where its loop's context does not reach still counts once, in that loop."""

import contextlib
import contextvars

import pytest

import traces
from example.provider import Answer, ToolCall
from tests.support.api import spans
from tests.test_python_api import answer_tool, ask

ASKS = Answer(tool_calls=[ToolCall("refund", id="call_1")])


@traces.tool(origin="user")
def refund(_=None):
    with traces.run("ledger", type="step"):
        return "Done"


def elsewhere(_=None):
    return contextvars.Context().run(refund)


@pytest.mark.parametrize("explicit", [False, True])
def test_it_joins_the_loop_that_sent_its_result(explicit, warlock, provider, openai_client):
    provider.queue(ASKS, ASKS)
    ask(openai_client, [{"role": "user", "content": "A loop that never goes on"}])
    with traces.run("desk") if explicit else contextlib.nullcontext():
        answer_tool(openai_client, elsewhere)
    loop, abandoned = warlock.runs()
    assert (loop["toolCalls"], abandoned["toolCalls"]) == (1, 0)
    run = warlock.run(loop["traceId"])
    [tool] = spans(run, "tool")
    assert (tool["attributes"]["origin"], tool["children"][0]["name"]) == ("user", "ledger")
    [asked] = warlock.get(f"/api/calls/{spans(run, 'model')[0]['spanId']}")["response"]["toolCalls"]
    assert asked["status"] == "completed"


def test_a_loop_that_timed_its_own_tool_takes_no_other(warlock, provider, openai_client):
    provider.queue(ASKS)
    answer_tool(openai_client, lambda _: elsewhere() and refund())
    assert [row["toolCalls"] for row in warlock.runs()] == [1, 1]


def test_one_that_ran_before_the_model_asked_stays_apart(warlock, provider, openai_client):
    provider.queue(ASKS)
    elsewhere()
    answer_tool(openai_client, str)
    assert [row["calls"] for row in warlock.runs()] == [2, 0]
