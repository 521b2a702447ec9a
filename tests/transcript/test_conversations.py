"""Which calls make one conversation, and how it falls into model traces and turns."""

import contextlib
import threading

import openai
import pytest

import traces
from devtools.recording import record
from example.provider import Answer, ToolCall, error, raw
from tests.support.processes import run_script
from tests.transcript.chats import calls, changes, conversations, endings, items, only_conversation
from tests.transcript.sample import hold_sample
from traces.store.errors import StoreUnavailable
from traces.store.log.writes import Conversations

ASKS = Answer("", tool_calls=[ToolCall("weather", {"city": "Oslo"})])
LONG = "An answer that is long enough to tell this conversation from any other one, wherever it is met. "
REFUSED = error(400, "No.")


def call_counts(warlock):
    return [conversation["callCount"] for conversation in conversations(warlock)]


def said(conversation):
    return [message["text"] for item in items(conversation, "request") for message in item["messages"]]


def test_a_tool_loop_is_one_turn_with_its_events_in_order(warlock, chat):
    talk = chat("Be brief.")
    talk.give(talk.say("Weather?", ASKS), "cold", "It is cold.")
    conversation = only_conversation(warlock)
    assert [(item["kind"], item.get("text")) for item in items(conversation)] == [
        *[
            ("trace-opened", None),
            ("turn-started", None),
            ("request", None),
            ("answer", ""),
            ("tool-called", None),
        ],
        *[("tool-result", "cold"), ("request", None), ("answer", "It is cold."), ("turn-ended", None)],
    ]
    assert [(call["position"], call["round"], call["changes"]) for call in calls(warlock)] == [
        (1, 1, []),
        (2, 2, []),
    ]
    assert (endings(conversation), said(conversation), conversation["title"]) == (
        [("completed", 2)],
        ["Weather?"],
        "Weather?",
    )
    assert conversation["usage"] == warlock.runs()[0]["usage"]


def test_identical_chats_side_by_side_stay_apart(warlock, chat):
    talks = [chat() for _ in range(3)]
    for text in ("Hi", "More", "Bye"):
        for talk in talks:
            talk.say(text)
    assert call_counts(warlock) == [3, 3, 3]


def test_examples_in_a_prompt_do_not_link_a_batch(warlock, chat):
    with traces.run("batch"):
        for review in ("Great", "Lovely", "Fine"):
            talk = chat()
            talk.messages = [
                {"role": "user", "content": "Superb"},
                {"role": "assistant", "content": "positive"},
            ]
            talk.say(review, "positive")
    assert call_counts(warlock) == [1, 1, 1]


def test_an_agent_that_rewrites_each_answer_is_one_conversation(warlock, chat):
    talk = chat("Think, then act.")
    with traces.run("agent"):
        for text in ("Weather?", "Observation: cold", "Observation: wet"):
            talk.say(text, 'Action: {"city": "Oslo"}')
            talk.messages[-1]["content"] = "Action: {'city': 'Oslo'}"
    answers = items(only_conversation(warlock), "answer")
    assert [bool(answer.get("editedSince")) for answer in answers] == [True, True, False]


@pytest.mark.parametrize("difference", ["system", "model", "question", "run"])
def test_other_words_for_an_answer_link_nothing_unless_all_else_agrees(warlock, chat, difference):
    first = chat("Route." if difference == "system" else "Help.")
    second = chat("Help.", model="gpt-b" if difference == "model" else "gpt-a")
    second.messages += [
        {"role": "user", "content": "Hello" if difference == "question" else "Hi"},
        {"role": "assistant", "content": "Made up"},
    ]
    with traces.run("one"):
        first.say("Hi")
        if difference != "run":
            second.say("More")
    if difference == "run":
        with traces.run("two"):
            second.say("More")
    assert call_counts(warlock) == [1, 1]


def test_a_regenerated_answer_is_a_branch_of_its_conversation(warlock, chat):
    talk = chat()
    talk.say("Hi", "Hello")
    talk.say("A joke?", "First")
    talk.messages.pop()
    talk.send("Second")
    talk.say("Ha", "Thanks")
    first, _, again, last = found = calls(warlock)
    assert (again["continues"], last["continues"]) == (first["spanId"], again["spanId"])
    assert [call["changes"] for call in found] == [[]] * 4


def test_a_sliding_window_stays_one_conversation_and_shows_each_message_once(warlock, chat):
    talk = chat("Be brief.")
    for number in range(5):
        del talk.messages[1:-2]
        talk.say(f"Question {number}", f"{LONG}{number}")
    assert said(only_conversation(warlock)) == [f"Question {number}" for number in range(5)]
    assert calls(warlock)[-1]["changes"] == [{"kind": "messages-dropped", "earlierIndex": 1, "count": 2}]


def test_a_sliding_window_of_short_answers_holds_across_jobs(warlock, chat):
    talk = chat()
    for number in range(4):
        del talk.messages[:-2]
        with record("task", "reply"):
            talk.say(f"Question {number}", "Yes.")
    stranger = chat()
    stranger.messages = [{"role": "user", "content": "Another matter"}, talk.messages[-1]]
    with record("task", "reply"):
        stranger.say("Sure?")
    assert [found["callCount"] for found in conversations(warlock)] == [4, 1]


def test_a_declared_compaction_keeps_the_conversation_together(warlock, chat):
    talk = chat()
    with traces.run("agent"):
        talk.say("One")
        talk.say("Two")
        traces.compaction(applied=True, input_tokens=900, counting="estimate", replaced=(0, 3))
        talk.messages.clear()
        talk.say("Summary. Three")
    [compaction] = items(only_conversation(warlock), "compaction")
    assert compaction["decision"] == {
        "type": "applied",
        "inputTokens": 900,
        "counting": "estimate",
        "replaced": [0, 3],
    }
    assert changes(calls(warlock)[-1]) == [("messages-dropped", None)]


def test_each_stretch_of_a_model_is_a_trace_that_inherits_the_history(warlock, chat):
    talk = chat("Be brief.")
    for model in ("gpt-a", "gpt-a", "gpt-b", "gpt-a"):
        talk.say(f"To {model}", Answer("Yes", model="dated-name"), model=model)
    found = only_conversation(warlock)["traces"]
    assert [(trace["model"], trace.get("inheritedFrom"), len(trace["inherited"])) for trace in found] == [
        *[("gpt-a", None, 0), ("gpt-b", "gpt-a", 4), ("gpt-a", "gpt-b", 6)]
    ]


def test_another_provider_takes_over_without_an_edit(warlock, chat, provider, anthropic_client):
    chat("Be brief.").say("Hi", "Hello")
    history = [
        {"role": role, "content": [{"type": "text", "text": text}]}
        for role, text in [("user", "Hi"), ("assistant", "Hello"), ("user", "More")]
    ]
    anthropic_client.messages.create(model="claude", max_tokens=9, system="Be brief.", messages=history)
    assert changes(calls(warlock)[1]) == [("model-changed", "claude"), ("parameter-changed", "max_tokens")]


def test_a_nested_agent_has_its_own_turn_and_leaves_the_loop_whole(warlock, chat):
    talk = chat("Lead.")
    with traces.run("lead", session_id="s"):
        asked = talk.say("Weather?", ASKS)
        with traces.tool("weather"), traces.run("helper"):
            chat("Help.").say("Look it up")
        talk.give(asked, "cold")
    conversation = only_conversation(warlock)
    first, side, last = calls(warlock)
    assert (endings(conversation), said(conversation)) == (
        [("completed", 1), ("completed", 2)],
        ["Weather?", "Look it up"],
    )
    assert (last["previous"], last["continues"], last["threadChanges"]) == (
        side["spanId"],
        first["spanId"],
        [],
    )
    assert items(conversation, "tool-ran")[0]["spanId"] == first["spanId"]


def test_a_session_id_decides_over_the_history(warlock, chat):
    talk = chat()
    for session in ("a", "b", "a"):
        with traces.run("chat", session_id=session):
            talk.say("Hi")
    assert [(row["sessionId"], row["callCount"]) for row in conversations(warlock)] == [("b", 1), ("a", 2)]
    assert warlock.get("/api/conversations", sessionId="b")["total"] == 1


@pytest.mark.parametrize(
    ("raised", "status"),
    [(traces.Incomplete, "incomplete"), (KeyError, "failed"), (KeyboardInterrupt, "cancelled")],
)
def test_a_turn_that_waits_for_tools_ends_with_its_run(warlock, chat, raised, status):
    talk = chat()
    with pytest.raises(raised), traces.run("agent"):
        talk.give(talk.say("Weather?", ASKS), "cold", ASKS)
        raise raised()
    assert endings(only_conversation(warlock)) == [(status, 2)]


def test_a_turn_outside_a_run_ends_as_its_last_call_did(warlock, chat):
    talk = chat()
    talk.say("One", Answer("Cut", finish="length"))
    talk.say("Two", ASKS)
    with pytest.raises(openai.BadRequestError):
        talk.say("Never mind", REFUSED)
    assert endings(only_conversation(warlock)) == [("incomplete", 1), ("incomplete", 1), ("failed", 1)]


def test_the_apps_own_retry_is_a_round_of_the_same_turn(warlock, chat):
    talk = chat()
    with traces.run("agent"):
        with contextlib.suppress(openai.BadRequestError):
            talk.give(talk.say("Weather?", ASKS), "cold", REFUSED)
        talk.send(model="gpt-b")
    conversation = only_conversation(warlock)
    assert (endings(conversation), len(items(conversation, "tool-result"))) == ([("completed", 3)], 1)


def test_an_answer_that_the_app_has_the_model_finish_is_one_conversation(warlock, chat):
    talk = chat()
    with traces.run("agent"):
        talk.say("Count", Answer("One two", finish="length"))
        talk.send("three")
    conversation = only_conversation(warlock)
    assert (endings(conversation), said(conversation)) == ([("completed", 2)], ["Count"])


def test_a_cancelled_stream_keeps_its_text_once_in_the_trace_where_it_began(
    warlock, chat, provider, openai_client
):
    talk = chat()
    with traces.run("chat", session_id="s"):
        talk.say("Hi")
        provider.queue(Answer("Zebra quagga okapi", pause_after=2))
        messages = [*talk.messages, {"role": "user", "content": "Name some"}]
        with openai_client.chat.completions.create(model="gpt-a", messages=messages, stream=True) as stream:
            next(chunk for chunk in stream if chunk.choices[0].delta.content)
            talk.say("Over to you", model="gpt-b")
    conversation = only_conversation(warlock)
    began, took_over = conversation["traces"]
    partial = [item for item in began["items"] if item["kind"] == "answer"][-1]
    assert (partial["text"].strip(), partial["status"], partial["partial"]) == ("Zebra", "cancelled", True)
    assert (took_over["model"], endings(conversation)[-1]) == ("gpt-b", ("cancelled", 1))
    assert warlock.fetch(f"/api/conversations/{conversation['id']}/export").content.count(b"Zebra") == 1


def test_a_stream_that_is_alive_at_shutdown_keeps_its_text_and_ends_its_turn(warlock, provider):
    provider.queue(Answer("Zebra quagga okapi", pause_after=2))
    script = f"""
import httpx, traces
traces.run("agent").__enter__()
body = {{"model": "m", "stream": True, "messages": [{{"role": "user", "content": "Name some"}}]}}
client = httpx.Client()
request = client.build_request("POST", "{provider.url}/v1/chat/completions", json=body)
lines = client.send(request, stream=True).iter_lines()
next(line for line in lines if "Zebra" in line)
"""
    run_script(script, warlock=warlock.keys)
    conversation = only_conversation(warlock)
    assert [item["text"].strip() for item in items(conversation, "answer")] == ["Zebra"]
    assert endings(conversation) == [("cancelled", 1)]


def test_a_write_that_is_rolled_back_and_repeated_logs_each_event_once(
    warlock, provider, openai_client, monkeypatch
):
    settle, failed = Conversations.settle, set()

    def locked_at_first(self):
        settle(self)
        if len(failed) < 3:
            failed.add(len(failed))
            raise StoreUnavailable("locked", is_passing=True)

    monkeypatch.setattr(Conversations, "settle", locked_at_first)
    hold_sample(provider, openai_client)
    conversation = only_conversation(warlock)
    assert (len(failed), endings(conversation)) == (3, [("completed", 2), ("incomplete", 1)])
    assert [len(items(conversation, kind)) for kind in ("request", "consent", "tool-ran", "compaction")] == [
        3,
        1,
        1,
        1,
    ]


def response(id, text=None, status="completed"):
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
    usage = {"input_tokens": 5, "output_tokens": 2} if text else None
    return raw(
        {"id": id, "object": "response", "status": status, "output": output if text else [], "usage": usage}
    )


def test_history_that_the_server_held_is_followed_and_stated(warlock, provider, openai_client):
    provider.queue(response("r1", "Hello"), response("r2", "Again"), response("r9", "Who?"))
    openai_client.responses.create(model="m", input="Hi")
    openai_client.responses.create(model="m", input="More", previous_response_id="r1")
    openai_client.responses.create(model="m", input="Else", previous_response_id="unseen")
    (_, second), (stranger,) = (calls(warlock, found) for found in conversations(warlock))
    assert ([message["text"] for message in second["serverHeld"]["messages"]], second["changes"]) == (
        ["Hi", "Hello"],
        [],
    )
    assert (second["serverHeld"]["complete"], stranger["serverHeld"]["complete"]) == (True, False)


def test_a_background_response_is_finished_by_its_fetch(warlock, provider, openai_client):
    provider.queue(*[response("r1", status="queued")] * 2, *[response("r1", "Done")] * 2)
    openai_client.responses.create(model="m", input="Hi", background=True)
    for _ in range(3):
        openai_client.responses.retrieve("r1")
    conversation = only_conversation(warlock)
    assert [item["text"] for item in items(conversation, "answer")] == ["", "Done"]
    assert (endings(conversation), conversation["usage"]["total"]) == ([("completed", 1)], 7)


def test_threads_in_one_session_never_log_a_result_before_its_call(warlock, chat, provider):
    provider.script = lambda request: (
        Answer("Done") if request.json["messages"][-1]["role"] == "tool" else ASKS
    )

    def loop(number):
        talk = chat()
        with traces.run("agent", session_id="s"):
            talk.give(talk.say(f"Task {number}", None), "cold", None)

    threads = [threading.Thread(target=loop, args=[number]) for number in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    conversation = only_conversation(warlock)
    called = {item["spanId"]: item["event"] for item in items(conversation, "tool-called")}
    assert [called[item["spanId"]] < item["event"] for item in items(conversation, "tool-result")] == [
        True
    ] * 12
    assert endings(conversation) == [("completed", 2)] * 12


def test_another_process_goes_on_with_the_turn_and_finds_no_change(warlock, chat, provider):
    talk = chat("Be brief.")
    asked = talk.say("My key is sk-proj-Abcdefghijklmnop1234567890", ASKS)
    talk.messages.append({"role": "tool", "tool_call_id": asked.id, "content": "cold"})
    warlock.flush()
    provider.queue(Answer("Cold."))
    run_script(
        f"import httpx, traces; traces.consent({asked.id!r}, 'approved')\n"
        f"httpx.post('{provider.url}/v1/chat/completions', json={{'model': 'gpt-a', 'messages': {talk.messages!r}}})",
        warlock=warlock.keys,
    )
    talk.messages.append({"role": "assistant", "content": "Cold."})
    talk.say("Thanks")
    conversation = only_conversation(warlock)
    assert [call["changes"] for call in calls(warlock)] == [[]] * 3
    assert endings(conversation) == [("completed", 2), ("completed", 1)]
    assert items(conversation, "tool-called")[0]["consent"] == "approved"


def test_a_long_conversation_is_read_a_page_at_a_time(warlock, chat):
    talk = chat()
    for number in range(5):
        talk.say(f"Question {number}")
    whole = only_conversation(warlock)
    pages = [warlock.get(f"/api/conversations/{whole['id']}", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert said(pages[1]) == ["Question 2", "Question 3"]
    assert [item for page in pages for item in items(page)] == items(whole)


def test_a_call_that_reports_no_usage_makes_the_cost_partial(warlock, provider, openai_client, chat):
    warlock.configure(PRICES={"gpt-a": {"input": 1, "output": 2}})
    talk = chat()
    talk.say("Hello")
    assert warlock.get("/api/conversations")["conversations"][0]["costPartial"] is False
    more = [*talk.messages, {"role": "user", "content": "More"}]
    list(openai_client.chat.completions.create(model="gpt-a", messages=more, stream=True))
    [row] = warlock.get("/api/conversations")["conversations"]
    assert (row["cost"] > 0, row["costPartial"]) == (True, True)
