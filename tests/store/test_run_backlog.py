"""A large run's row waits for more spans, but nobody is given old figures."""

import json
import threading

import pytest
from django.test import Client

import traces
from example.provider import Answer, ToolCall
from tests.otlp.reports import JSON, TRACE, agent, chat, encode, span, tool
from tests.support.api import spans
from tests.support.waiting import TIMEOUT
from tests.transcript.chats import Chat, only_conversation
from traces.runs.records import SpanRecord
from traces.store import reported, retention, run_backlog, run_rows, runs
from traces.store.batch import transaction
from traces.store.log import rows
from traces.store.run_writes import Runs
from traces.store.writer import writer

unflushed = Client(headers={"Host": "localhost"})


@pytest.fixture(autouse=True)
def large_from_four_spans(warlock, monkeypatch):
    monkeypatch.setattr(run_backlog, "LARGE", 3)
    monkeypatch.setattr(run_backlog, "WAIT_PER_SPAN_S", 3600)
    monkeypatch.setattr(reported, "NEAR_SPANS", 2)
    monkeypatch.setattr(reported, "NEAR_SPANS_EACH", 1)


@pytest.fixture
def root():
    return agent()


@pytest.fixture
def published():
    totals = []
    unsubscribe = traces.subscribe(lambda run: totals.append(run["usage"].get("total")))
    yield totals
    unsubscribe()


def one_by_one(*spans):
    for one in spans:
        assert unflushed.post("/__warlock/v1/traces", encode([one]), content_type=JSON).status_code == 200


def calls_under(root, count):
    return [chat(parent=root, at=number, tokens=(1, 0)) for number in range(count)]


def test_the_row_waits_until_the_root_comes(root):
    one_by_one(*calls_under(root, 10))
    assert runs.row(TRACE)["calls"] == 3
    one_by_one(root)
    assert runs.row(TRACE)["calls"] == 10


def test_a_reader_ends_the_wait_and_subscribers_still_hear(root, published):
    one_by_one(*calls_under(root, 10))
    assert unflushed.get("/__warlock/api/ai").json()["aggregate"]["usage"]["total"] == 10
    traces.flush()
    assert published == [1, 2, 3, 10]


def test_a_flush_ends_a_wait_that_began_in_its_own_batch(chat_loop, published):
    chat_loop(2)
    traces.flush()
    with writer._working:
        chat_loop(2)
        writer._flushes.append(flushed := threading.Event())
    assert flushed.wait(TIMEOUT) and not run_backlog.owed
    assert [row["calls"] for row in runs.page(runs.RunFilter())[0]] == [4]
    traces.flush()
    assert published[-1] == runs.aggregate(runs.RunFilter())["usage"]["total"]


@pytest.fixture
def chat_loop(provider, openai_client):
    """Adds that many rounds to one tool loop, outside any run."""
    talk, asked = Chat(provider, openai_client), []

    def go_on(rounds):
        for _ in range(rounds):
            answer = Answer("", tool_calls=[ToolCall("weather", {"day": len(asked)})])
            asked.append(talk.give(asked[-1], "Rain", answer) if asked else talk.say("Weather?", answer))

    return go_on


def test_the_wait_ends_by_itself(root, monkeypatch):
    monkeypatch.setattr(run_backlog, "WAIT_PER_SPAN_S", 0)
    whole = threading.Event()
    monkeypatch.setattr(run_rows, "listeners", [lambda node: len(node.calls()) == 5 and whole.set()])
    one_by_one(*calls_under(root, 5))
    assert whole.wait(TIMEOUT)


def test_another_process_makes_the_row_of_one_that_was_killed(warlock, root):
    one_by_one(*calls_under(root, 5))
    run_backlog.owed.clear()
    assert warlock.runs()[0]["calls"] == 5


def test_a_waiting_run_is_not_pruned_as_an_old_one(warlock, root):
    warlock.configure(MAX_REQUESTS=2)
    first, *later = calls_under(root, 5)
    one_by_one(first, *later[:2], chat(trace="1" * 32), *later[2:])
    with transaction() as batch:
        batch.collector(Runs).add(SpanRecord("newest", "a", "job", "agent", "completed", 1, 2, is_root=True))
        batch.settle()
        retention.sweep(batch)
    assert {row["traceId"]: row["calls"] for row in warlock.runs()} == {TRACE: 5, "newest": 0}


def test_old_spans_that_come_again_count_once_whether_held_or_shown(warlock, root):
    queries = [span("SELECT", parent=root, at=number) for number in range(6)]
    steps = [tool(parent=root, at=number) for number in range(6)]
    one_by_one(*queries, queries[0], *steps, steps[0], root)
    assert len(warlock.only_run()["root"]["children"]) == 12
    assert rows.select("SELECT COUNT(*) FROM warlock_span") == [(13,)]


def test_a_late_call_joins_the_session_of_its_large_run(warlock, root):
    said = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}])
    one_by_one(tool({"session.id": "ada"}, parent=root), *calls_under(root, 6))
    one_by_one(chat({"gen_ai.input.messages": said}, parent=root, at=9))
    assert only_conversation(warlock)["sessionId"] == "ada"


def test_a_consent_finds_its_tool_behind_many_others(warlock, chat_loop):
    with traces.run("agent"):
        chat_loop(1)
        for number in range(50):
            with traces.tool("step", call_id=f"call_{number}"):
                traces.consent(f"call_{number}", "requested")
        traces.consent("call_0", "approved")
    assert spans(warlock.only_run(), "tool")[0]["attributes"]["consent"] == "approved"
