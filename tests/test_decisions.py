"""A decision reaches the span that it concerns, and no other."""

import contextlib
import contextvars

import pytest

import traces
from example.provider import Answer, ToolCall
from tests.support.api import spans
from tests.test_python_api import answer_tool, ask
from traces.store.writer import writer

ASKS = Answer(tool_calls=[ToolCall("refund", id="call_1")])


def consents(warlock):
    runs = [warlock.run(row["traceId"]) for row in reversed(warlock.runs())]
    return [tool["attributes"].get("consent") for run in runs for tool in spans(run, "tool")]


def test_a_consent_may_follow_a_tool_that_is_in_no_run(warlock):
    with traces.tool("refund", call_id="late"):
        pass
    traces.consent("late", "requested")
    traces.consent("late", "approved")
    with traces.tool("refund", call_id="late"):
        pass
    assert consents(warlock) == ["approved", None]


@pytest.mark.parametrize("timed", [False, True])
def test_a_denial_that_ended_its_loop_is_not_given_to_a_later_tool(warlock, provider, openai_client, timed):
    provider.queue(ASKS, ASKS)
    ask(openai_client, [{"role": "user", "content": "Refund everything"}])
    traces.consent("call_1", "denied")
    answer_tool(openai_client, traces.tool("refund", call_id="call_1")(str) if timed else str)
    assert consents(warlock) == ["denied", None]


def test_a_consent_may_come_from_elsewhere_while_the_loop_waits(warlock, provider, openai_client):
    provider.queue(ASKS)
    with traces.run("desk", request_id="waiting"):
        answer_tool(openai_client, lambda id: contextvars.Context().run(traces.consent, id, "approved"))
    assert consents(warlock) == ["approved"]


@pytest.mark.allow_faults
def test_decisions_survive_a_transaction_that_is_rolled_back(warlock, openai_client):
    traces.consent("kept", "approved")
    traces.compaction(applied=True, input_tokens=9000, counting="estimate")
    traces.flush()
    with writer._working:
        traces.tool("refund", call_id="kept")(str)()
        ask(openai_client)
        writer.submit(lambda: lambda batch: 1 / 0)
    assert consents(warlock) == ["approved"]
    assert [row["compactions"] for row in warlock.runs()] == [1, 0]


def test_a_compaction_made_in_a_tool_is_its_agents(warlock, openai_client):
    with traces.run("agent"):
        ask(openai_client)
        with traces.tool("compact"):
            traces.compaction(applied=True, input_tokens=9000, counting="estimate")
    [decision] = warlock.only_run()["root"]["attributes"]["compactions"]
    assert decision["tripIndex"] == 1


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(
    ("decision", "status"), [("requested", "incomplete"), ("approved", "incomplete"), ("denied", "cancelled")]
)
def test_a_consent_shows_though_its_tool_never_ran(
    decision, status, elsewhere, explicit, warlock, provider, openai_client
):
    provider.queue(ASKS)
    with traces.run("desk") if explicit else contextlib.nullcontext():
        ask(openai_client)
        traces.consent("call_1", "requested")
        if not elsewhere:
            traces.consent("call_1", decision)
    if elsewhere:
        contextvars.Context().run(traces.consent, "call_1", decision)
    [row], [tool] = warlock.runs(), spans(warlock.only_run(), "tool")
    assert (tool["name"], tool["status"], tool["attributes"]["consent"]) == ("refund", status, decision)
    assert (row["status"], row["toolCalls"]) == ("completed", 0)


def test_a_consent_that_no_model_asked_for_shows_in_its_run(warlock):
    with traces.run("desk"):
        traces.consent("by-hand", "denied")
    assert [(tool["name"], tool["status"]) for tool in spans(warlock.only_run(), "tool")] == [
        ("by-hand", "cancelled")
    ]


def test_an_approved_tool_with_no_id_is_one_span_beside_its_denied_twin(warlock, provider, openai_client):
    provider.queue(Answer(tool_calls=[ToolCall("refund", id="no"), ToolCall("refund", id="yes")]))
    ask(openai_client)
    traces.consent("no", "denied")
    traces.consent("yes", "approved")
    traces.tool("refund")(str)()
    assert (consents(warlock), warlock.runs()[0]["toolCalls"]) == (["denied", "approved"], 1)


def test_a_decision_in_a_later_run_shows_there(warlock, provider, openai_client):
    provider.queue(ASKS)
    with traces.run("ask"):
        ask(openai_client)
        traces.consent("call_1", "requested")
    with traces.run("decide"):
        traces.consent("call_1", "denied")
    assert consents(warlock) == ["requested", "denied"]
    assert spans(warlock.run(warlock.runs()[0]["traceId"]), "tool")[0]["name"] == "refund"
