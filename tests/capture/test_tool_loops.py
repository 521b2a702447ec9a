"""A hand-written tool loop is one run."""

import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import requests

import traces
from devtools.recording import record
from example.provider import Answer, ToolCall, raw
from tests.capture.sdks import QUESTION
from tests.formats.samples import SAMPLES
from tests.support.api import spans

RESPONSES = SAMPLES["responses"]


def tools(run):
    return [(span["name"], span["attributes"].get("callId")) for span in spans(run, "tool")]


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "shipped"}


@pytest.fixture
def chat(openai_client):
    def say(*messages):
        reply = openai_client.chat.completions.create(model="m", messages=[*QUESTION, *messages])
        return reply.choices[0].message

    return say


@pytest.fixture
def two_rounds(provider):
    """Replay a sample, then send its answer back with the tool's result."""

    def play(sample, stream=False):
        field = next(name for name in ("messages", "contents", "input") if name in sample.request)
        opening = sample.request[field]
        history = [*(QUESTION if isinstance(opening, str) else opening), *sample.resent, sample.result]
        for body in (sample.request, sample.request | {field: history}):
            provider.queue(raw(sample.stream if stream else sample.whole))
            requests.post(provider.url + urlsplit(sample.url).path, json=body)

    return play


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_in_every_format(name, stream, two_rounds, warlock):
    two_rounds(SAMPLES[name], stream)
    run = warlock.only_run()
    assert [span["name"] for span in run["root"]["children"]] == [
        "Round 1 → lookup",
        "lookup",
        "Round 2 → lookup",
    ]
    assert spans(run, "tool")[0]["attributes"]["inferred"] is True
    # The second request for a tool was never answered.
    assert (warlock.runs()[0]["toolCalls"], run["usage"]["total"]) == (1, 100)


def test_gemini_running_tools_without_ids_by_itself(provider, warlock):
    from google import genai

    def lookup(order: int) -> str:
        return "shipped"

    def reply(*parts):
        return raw({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})

    asks = [{"functionCall": {"name": "lookup", "args": {"order": order}}} for order in (7, 8)]
    provider.queue(reply(*asks), reply(asks[0]), reply({"text": "Shipped."}))
    client = genai.Client(api_key="k", http_options={"base_url": provider.url})
    client.models.generate_content(model="m", contents="Where?", config={"tools": [lookup]})
    assert tools(warlock.only_run()) == [("lookup", None)] * 3


def test_an_id_that_every_round_reuses(provider, chat, warlock):
    provider.queue(*[Answer(tool_calls=[ToolCall("lookup", id="same")])] * 3)
    history = []
    while (message := chat(*history)).tool_calls:
        history += [message, result("same")]
    assert tools(warlock.only_run()) == [("lookup", "same")] * 3


def test_identical_loops_side_by_side_stay_apart(provider, chat, warlock):
    asks = Answer(tool_calls=[ToolCall("lookup", id="same")])
    provider.script = lambda request: asks if len(request.json["messages"]) < 5 else Answer("Done")
    in_step = threading.Barrier(4)

    def loop(_):
        history = []
        while (message := chat(*history)).tool_calls:
            in_step.wait(60)
            history += [message, result("same")]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(loop, range(4)))
    assert [(run["calls"], run["toolCalls"]) for run in warlock.runs()] == [(3, 2)] * 4


@pytest.mark.parametrize("style", ["together", "reversed", "each-beside-its-result"])
def test_parallel_calls(style, provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a"), ToolCall("refund", id="b")]))
    message = chat()
    a, b = ({"role": "assistant", "tool_calls": [call.model_dump()]} for call in message.tool_calls)
    styles = {
        "together": [message, result("a"), result("b")],
        "reversed": [message, result("b"), result("a")],
        "each-beside-its-result": [a, result("a"), b, result("b")],
    }
    chat(*styles[style])
    assert sorted(tools(warlock.only_run())) == [("lookup", "a"), ("refund", "b")]


@pytest.mark.parametrize("resent", [slice(None), slice(1, None)])
def test_a_request_that_is_not_answered_is_no_tool_call(resent, provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a"), ToolCall("refund", id="b")]))
    calls = [call.model_dump() for call in chat().tool_calls]
    chat({"role": "assistant", "tool_calls": calls[resent]}, result("b"))
    assert tools(warlock.only_run()) == [("refund", "b")]


def test_a_request_that_was_cut_off_is_no_tool_call(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", '{"ord', id="a")], finish="length"))
    chat(chat(), result("a"))
    [run] = warlock.runs()
    assert (run["status"], run["toolCalls"], run["truncatedTrips"]) == ("completed", 0, 1)


def test_a_made_up_answer_after_the_results_does_not_end_the_loop(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    chat(chat(), result("a"), {"role": "assistant", "content": "OK"}, {"role": "user", "content": "The file"})
    assert tools(warlock.only_run()) == [("lookup", "a")]


def test_the_users_next_words_start_a_new_run(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    history = [chat(), result("a")]
    chat(*history, chat(*history), {"role": "user", "content": "Thanks"})
    assert [run["calls"] for run in warlock.runs()] == [1, 2]


def test_a_loop_inside_a_run_gets_its_tools_there(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    with traces.run("support"):
        chat(chat(), result("a"))
    assert [span["type"] for span in warlock.only_run()["root"]["children"]] == ["model", "tool", "model"]


def test_a_loop_that_stops_reading_at_the_finish_reason(provider, openai_client, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    call = {"id": "a", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    for added in ([], [{"role": "assistant", "tool_calls": [call]}, result("a")]):
        for chunk in openai_client.chat.completions.create(model="m", messages=QUESTION + added, stream=True):
            if chunk.choices[0].finish_reason == "tool_calls":
                break
    assert tools(warlock.only_run()) == [("lookup", "a")]


@pytest.mark.parametrize(
    ("first", "second"), [({}, {"previous_response_id": "r1"}), [{"conversation": "conv_1"}] * 2]
)
def test_history_that_the_server_holds(first, second, provider, openai_client, warlock):
    provider.queue(raw(RESPONSES.whole), raw(RESPONSES.whole | {"id": "r2", "output": []}))
    openai_client.responses.create(model="m", input="Where is it?", **first)
    openai_client.responses.create(model="m", input=[RESPONSES.result], **second)
    assert tools(warlock.only_run()) == [("lookup", "c1")]


QUEUED = {"id": "r1", "model": "m", "status": "queued", "background": True, "output": []}


def test_fetching_a_background_response_updates_its_call(provider, openai_client, warlock, only_call):
    provider.queue(raw(QUEUED), raw(QUEUED | {"status": "in_progress"}), *[raw(RESPONSES.whole)] * 2)
    openai_client.responses.create(model="m", input="Where is it?", background=True)
    openai_client.responses.retrieve("r1")
    assert only_call()["status"] == "incomplete"
    openai_client.responses.retrieve("r1")
    done = only_call()
    assert (done["status"], done["attempts"][-1]["status"], done["usage"]["total"]) == (
        *["completed"] * 2,
        50,
    )
    openai_client.responses.retrieve("r1")
    assert only_call() == done

    provider.queue(raw(RESPONSES.whole | {"id": "r2", "output": []}))
    openai_client.responses.create(model="m", input=[RESPONSES.result], previous_response_id="r1")
    assert (tools(warlock.only_run()), warlock.runs()[0]["status"]) == ([("lookup", "c1")], "completed")


def test_cancelling_a_background_response_cancels_its_call(provider, openai_client, only_call):
    provider.queue(raw(QUEUED), raw(QUEUED | {"status": "cancelled"}))
    openai_client.responses.cancel(openai_client.responses.create(model="m", input="Hi", background=True).id)
    assert only_call()["status"] == "cancelled"


def test_fetching_an_unknown_response_is_no_call(provider, openai_client, warlock):
    provider.queue(raw(RESPONSES.whole))
    openai_client.responses.retrieve("r1")
    assert warlock.runs() == []


EDITS = {
    "only the last round": lambda history: [*QUESTION, *history[-2:]],
    "a passing reminder": lambda history: [*QUESTION, *history, {"role": "user", "content": "Be brief."}],
    "old results blanked": lambda history: [
        *QUESTION,
        *[m | {"content": "..."} if m["role"] == "tool" else m for m in history[:-1]],
        *history[-1:],
    ],
}


def edited_loop(provider, client, calls, edit):
    provider.queue(*[Answer(tool_calls=[call]) for call in calls])
    history = []
    while (
        asked := client.chat.completions.create(model="m", messages=edit(history))
        .choices[0]
        .message.tool_calls
    ):
        history += [{"role": "assistant", "tool_calls": [asked[0].model_dump()]}, result(asked[0].id)]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("varies", ["id", "arguments", "nothing"])
def test_a_loop_that_edits_its_history_is_one_run(edit, varies, provider, openai_client, warlock):
    calls = [
        ToolCall("lookup", {"n": n * (varies == "arguments")}, id=f"c{n * (varies == 'id')}")
        for n in range(3)
    ]
    edited_loop(provider, openai_client, calls, EDITS[edit])
    run = warlock.only_run()
    assert tools(run) == [("lookup", call.id) for call in calls]
    assert [span["attributes"]["round"] for span in spans(run, "model")] == [1, 2, 3, 4]
    assert warlock.get("/api/conversations")["total"] == 1


@pytest.mark.parametrize(("call_id", "runs"), [("call_1", 2), ("call_Zq3vT8xKp1LmN7bYw2RdHs5e", 1)])
def test_with_no_message_in_common_only_a_random_id_joins_rounds(
    call_id, runs, provider, openai_client, warlock
):
    def reworded(history):
        return [{"role": "user", "content": f"Question {len(history)}"}, *history]

    edited_loop(provider, openai_client, [ToolCall("lookup", id=call_id)], reworded)
    assert len(warlock.runs()) == runs


def test_a_tool_timed_in_another_thread_joins_its_loop(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    message = chat()
    worker = threading.Thread(target=traces.tool("find_order", call_id="a")(str))
    worker.start()
    worker.join()
    chat(message, result("a"))
    assert tools(warlock.only_run()) == [("find_order", "a")]


def test_in_a_request_a_timed_tool_finds_its_loop_by_name_past_other_calls(provider, chat, warlock):
    provider.queue(Answer(tool_calls=[ToolCall("lookup", id="a")]))
    with record("task", "job", request_id="request"):
        message = chat()
        chat({"role": "user", "content": "Is that safe?"})
        traces.tool("lookup")(str)()
        chat(message, result("a"))
    assert sorted((run["calls"], run["toolCalls"]) for run in warlock.runs()) == [(1, 0), (2, 1)]
