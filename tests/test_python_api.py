import asyncio
import inspect
import threading
import uuid

import pytest
from asgiref.sync import sync_to_async
from django.utils.functional import lazy
from django.utils.translation import gettext_lazy
from pydantic import BaseModel

import traces
from example.provider import Answer, ToolCall, Usage
from tests.hostapp.models import Book
from tests.support.api import spans
from tests.support.processes import run


def ask(client, messages=None):
    messages = messages or [{"role": "user", "content": "Hi"}]
    return client.chat.completions.create(model="gpt-4o-mini", messages=messages)


def outline(span):
    return (
        {span["name"]: [outline(child) for child in span["children"]]} if span["children"] else span["name"]
    )


def outlines(warlock):
    return [outline(warlock.run(row["traceId"])["root"]) for row in reversed(warlock.runs())]


def test_nested_blocks_are_one_run_and_each_level_counts_its_calls_once(warlock, provider, openai_client):
    provider.queue(
        Answer("a", usage=Usage(input=90, output=10)), Answer("b", usage=Usage(input=90, output=10))
    )
    session = uuid.uuid4()
    with traces.run("outer", session_id=session, attributes={"plan": "pro", "api_key": "x"}) as handle:
        ask(openai_client)
        with traces.tool("search", origin="mcp:docs"), traces.run("inner", type="workflow"):
            ask(openai_client)

    [row] = warlock.runs(sessionId=str(session))
    root = warlock.run(handle.trace_id)["root"]
    assert outline(root) == {"outer": ["Answer", {"search": [{"inner": ["Answer"]}]}]}
    assert (row["usage"]["total"], row["toolCalls"], "requestId" in row) == (200, 1, False)
    assert [child["usage"]["total"] for child in root["children"]] == [100, 100]
    assert root["children"][1]["attributes"]["origin"] == "mcp:docs"
    assert (root["attributes"]["plan"], root["attributes"]["api_key"]) == ("pro", "[redacted]")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ValueError("no"), "failed"),
        (traces.Incomplete("out of rounds"), "incomplete"),
        (ExceptionGroup("tasks", [traces.Incomplete()]), "incomplete"),
        (ExceptionGroup("tasks", [traces.Incomplete(), ValueError()]), "failed"),
        (asyncio.CancelledError(), "cancelled"),
        (KeyboardInterrupt(), "cancelled"),
    ],
)
def test_an_exception_sets_the_status_and_propagates(warlock, error, status):
    with pytest.raises(type(error)) as raised, traces.run("job"):
        raise error
    [row] = warlock.runs()
    assert raised.value is error
    assert (row["status"], row["incomplete"]) == (status, status == "incomplete")


def test_decorators_keep_each_kind_of_function_as_it_was(warlock):
    @traces.run("function")
    def function(value):
        return value

    @traces.tool()
    async def coroutine(value):
        return value

    @traces.tool
    def generator():
        return (yield 1)

    @traces.run("async generator")
    async def async_generator():
        try:
            yield 1
        except KeyError:
            yield "caught"

    async def drive():
        stream = async_generator()
        return [await anext(stream), await stream.athrow(KeyError()), *[item async for item in stream]]

    assert (function(1), asyncio.run(coroutine(2))) == (1, 2)
    stream = generator()
    next(stream)
    with pytest.raises(StopIteration, match="sent"):
        stream.send("sent")
    assert asyncio.run(drive()) == [1, "caught"]
    assert inspect.iscoroutinefunction(coroutine) and inspect.isasyncgenfunction(async_generator)
    assert outlines(warlock) == ["function", "coroutine", "generator", "async generator"]
    assert {row["status"] for row in warlock.runs()} == {"completed"}


def test_static_and_class_methods_may_be_decorated_from_outside(warlock):
    class Tools:
        @traces.tool()
        @staticmethod
        def double(value):
            return 2 * value

        @traces.tool
        @classmethod
        def owner(cls):
            return cls

    assert (Tools().double(2), Tools.owner()) == (4, Tools)
    assert outlines(warlock) == ["double", "owner"]


def fail_inside():
    with traces.tool("inner"):
        raise KeyError("late")


async def fail_later():
    await asyncio.sleep(0)
    fail_inside()


class FailingCallable:
    async def __call__(self):
        await fail_later()


@pytest.mark.parametrize("function", [sync_to_async(fail_inside), FailingCallable(), lambda: fail_later()])
def test_a_span_lasts_until_a_disguised_coroutine_ends(warlock, function):
    async def main():
        with pytest.raises(KeyError):
            await traces.run("outer")(function)()
        with traces.run("next"):
            pass

    asyncio.run(main())
    assert outlines(warlock) == [{"outer": ["inner"]}, "next"]
    assert [row["status"] for row in warlock.runs()] == ["completed", "failed"]


def test_a_disguised_coroutine_that_never_starts_is_cancelled(warlock):
    traces.run("outer")(lambda: fail_later())().close()
    assert [row["status"] for row in warlock.runs()] == ["cancelled"]


def test_an_id_that_cannot_be_read_does_not_merge_sessions(warlock, caplog):
    with traces.run("chat", session_id=Book(pk=1)):
        pass
    assert "sessionId" not in warlock.only_run()
    assert "session_id of type Book" in caplog.text


def test_a_validation_error_is_described_without_its_input(warlock):
    class Ticket(BaseModel):
        priority: int

    with pytest.raises(ValueError), traces.run("triage"):
        Ticket.model_validate_json('{"priority": "the answer"}')
    assert warlock.only_run()["root"]["error"]["message"] == "1 validation error for Ticket"


def test_a_paused_generator_does_not_adopt_its_consumers_work(warlock):
    @traces.run("producer")
    def produce():
        with traces.tool("held across yields"):
            yield 1
            with traces.tool("second"):
                yield 2

    for _ in produce():
        with traces.run("consumer"):
            pass
    assert outlines(warlock) == [{"producer": [{"held across yields": ["second"]}]}, "consumer", "consumer"]


def test_a_generator_that_is_closed_early_is_cancelled(warlock):
    stream = traces.run("stream")(lambda: (yield from range(5)))()
    next(stream)
    stream.close()
    assert [row["status"] for row in warlock.runs()] == ["cancelled"]


def test_one_block_may_be_open_in_several_tasks(warlock):
    block = traces.run("shared")

    async def work(pause):
        async with block:
            await asyncio.sleep(pause)
            with traces.tool(f"tool {pause}"):
                pass

    async def both():
        await asyncio.gather(work(0), work(0.02))

    asyncio.run(both())
    assert outlines(warlock) == [{"shared": ["tool 0"]}, {"shared": ["tool 0.02"]}]


def test_host_objects_are_never_formatted(warlock, db):
    books = Book.objects.all()
    with pytest.raises(ValueError), traces.run("job", attributes={"books": books, "nan": float("nan")}):
        raise ValueError("none left", books)
    root = warlock.only_run()["root"]
    assert books._result_cache is None
    assert (root["attributes"]["books"], root["attributes"]["nan"]) == ("<QuerySet>", "nan")
    assert root["error"] == {"type": "ValueError", "message": "none left, <QuerySet>"}


def answer_tool(client, run_tool):
    messages = [{"role": "user", "content": "Refund order 7"}]
    message = ask(client, messages).choices[0].message
    run_tool(message.tool_calls[0].id)
    ask(
        client,
        [*messages, message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "ok"}],
    )


@pytest.mark.parametrize("explicit", [True, False])
def test_a_timed_tool_replaces_the_inferred_one(warlock, provider, openai_client, explicit):
    provider.queue(Answer(tool_calls=[ToolCall("refund", {"order": 7})]), Answer("Done"))
    loop = traces.run("desk")(answer_tool) if explicit else answer_tool
    loop(openai_client, traces.tool("refund", origin="user")(lambda _: None))
    [tool] = spans(warlock.only_run(), "tool")
    assert (tool["attributes"]["origin"], "inferred" in tool["attributes"]) == ("user", False)
    assert warlock.runs()[0]["toolCalls"] == 1


@pytest.mark.parametrize(("decision", "dispatched"), [("approved", 1), (" Denied ", 0)])
def test_consent_is_shown_on_its_tool_and_a_denial_is_no_failure(
    warlock, provider, openai_client, decision, dispatched
):
    provider.queue(Answer(tool_calls=[ToolCall("refund", {"order": 7})]), Answer("Done"))
    answer_tool(openai_client, lambda id: (traces.consent(id, "requested"), traces.consent(id, decision)))
    [tool], [row] = spans(warlock.only_run(), "tool"), warlock.runs()
    assert tool["attributes"]["consent"] == decision.strip().lower()
    assert (row["status"], row["toolCalls"]) == ("completed", dispatched)


def test_compaction_decisions_are_listed_on_the_agent(warlock, openai_client):
    with traces.run("agent"):
        traces.compaction(applied=False, input_tokens=10, counting="estimate", reason="below the limit")
        ask(openai_client)
        traces.compaction(applied=True, input_tokens=9000, counting="provider", replaced=(1, 8))
        ask(openai_client)
    [row] = warlock.runs()
    assert (row["compactions"], row["skippedCompactions"]) == (1, 1)
    assert warlock.only_run()["root"]["attributes"]["compactions"] == [
        {
            "type": "skipped",
            "tripIndex": 0,
            "inputTokens": 10,
            "counting": "estimate",
            "reason": "below the limit",
        },
        {"type": "applied", "tripIndex": 1, "inputTokens": 9000, "counting": "provider", "replaced": [1, 8]},
    ]


def test_a_compaction_outside_any_run_goes_to_the_next_calls_run(warlock, openai_client):
    traces.compaction(applied=True, input_tokens=9000, counting="estimate")
    ask(openai_client)
    assert [row["compactions"] for row in warlock.runs()] == [1]


@pytest.mark.parametrize(
    ("finishes", "status"), [(["length"], "incomplete"), (["length", None], "completed")]
)
def test_only_a_cut_off_last_call_makes_a_run_incomplete(warlock, provider, openai_client, finishes, status):
    with traces.run("writer"):
        for finish in finishes:
            provider.queue(Answer("Once upon", finish=finish) if finish else Answer("The end"))
            ask(openai_client)
    [row] = warlock.runs()
    assert (row["status"], row["truncatedTrips"]) == (status, 1)


def test_a_nested_run_whose_last_call_was_cut_off_is_incomplete(warlock, provider, openai_client):
    with traces.run("editor"):
        for answer in (Answer("Once upon", finish="length"), Answer("The end")):
            with traces.run("writer"):
                provider.queue(answer)
                ask(openai_client)
    root = warlock.only_run()["root"]
    assert [span["status"] for span in (root, *root["children"])] == ["completed", "incomplete", "completed"]


def test_a_lazy_translation_is_a_name_and_no_other_lazy_value_is_evaluated(warlock):
    with traces.run(gettext_lazy("Support"), attributes={"note": lazy(pytest.fail, str)()}):
        pass
    root = warlock.only_run()["root"]
    assert (root["name"], root["attributes"]["note"]) == ("Support", "<__proxy__>")


def test_subscribers_get_their_own_copy_off_the_hosts_thread(warlock, caplog):
    received = []

    def spoil(run):
        run["root"]["attributes"].clear()
        raise RuntimeError("a broken exporter")

    cancels = [
        traces.subscribe(spoil),
        traces.subscribe(lambda run: received.append((run, threading.get_ident()))),
    ]
    with traces.run("first", attributes={"kept": True}) as first:
        pass
    traces.flush()
    for cancel in cancels * 2:
        cancel()
    with traces.run("second"):
        pass
    traces.flush()

    [(run, thread)] = received
    assert run == warlock.run(first.trace_id)
    assert thread != threading.get_ident()
    assert "traces.subscribe raised" in caplog.text


def test_a_subscriber_may_be_a_coroutine_function(warlock):
    received = []

    async def export(run):
        received.append(run["traceId"])

    cancel = traces.subscribe(export)
    with traces.run("job") as handle:
        pass
    traces.flush()
    cancel()
    assert received == [handle.trace_id]


def test_nothing_is_recorded_while_debug_is_off(warlock, override, openai_client):
    override(DEBUG=False)
    with traces.run("quiet") as handle:
        ask(openai_client)
    override(DEBUG=True)
    assert handle.trace_id
    assert warlock.runs() == []


def test_the_api_is_harmless_before_django_is_set_up(tmp_path):
    script = """
import threading, traces
with traces.run("a") as span, traces.tool("b"):
    traces.consent("c", "approved")
    traces.compaction(applied=True, input_tokens=1, counting="x")
    traces.collect({})
print(traces.section("text", origin="x"), traces.flush(), traces.current_request_id(), threading.active_count())
"""
    import sys

    assert run(sys.executable, "-c", script).stdout == "text True None 1\n"
