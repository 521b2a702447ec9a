import pytest

import traces
from devtools.recording import record
from example.provider import Answer, ToolCall
from tests.transcript.chats import WEATHER, calls, endings, items, only_conversation
from tests.transcript.tab.reading import transcript
from traces.transcript import cards

ASKS = Answer("", tool_calls=[ToolCall("weather", {"city": "Oslo"})])


@pytest.mark.parametrize(
    ("decision", "status"), [("approved", "completed"), ("denied", "denied"), ("cancelled", "cancelled")]
)
def test_a_turn_waits_for_consent_past_the_end_of_its_run(warlock, chat, decision, status):
    talk = chat()
    with traces.run("ask", session_id="s"):
        asked = talk.say("Weather?", ASKS)
        traces.consent(asked.id, "requested")
    waiting = only_conversation(warlock)
    assert (items(waiting, "tool-called")[0]["status"], endings(waiting)) == ("awaiting-consent", [])
    with traces.run("resume", session_id="s"):
        traces.consent(asked.id, decision)
        talk.give(asked, "As decided")
    conversation = only_conversation(warlock)
    assert [item["decision"] for item in items(conversation, "consent")] == ["requested", decision]
    assert (items(conversation, "tool-called")[0]["status"], endings(conversation)) == (
        status,
        [("completed", 2)],
    )


def test_a_denial_sent_as_an_error_is_no_failure_but_an_error_is(warlock, provider, anthropic_client):
    provider.queue(Answer("", tool_calls=[ToolCall("erase", {}), ToolCall("read", {})]))
    messages = [{"role": "user", "content": "Go"}]
    reply = anthropic_client.messages.create(model="m", max_tokens=9, messages=messages)
    traces.consent(reply.content[0].id, "denied")
    results = [
        {"type": "tool_result", "tool_use_id": use.id, "content": use.name, "is_error": True}
        for use in reply.content
    ]
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results[::-1]}]
    anthropic_client.messages.create(model="m", max_tokens=9, messages=messages)
    found = items(only_conversation(warlock), "tool-result")
    assert [(item["name"], item["text"], item["status"]) for item in found] == [
        ("erase", "erase", "denied"),
        ("read", "read", "failed"),
    ]


def test_a_result_finds_its_call_when_the_app_rewrites_the_id(warlock, chat):
    talk = chat()
    asked = talk.say("Weather?", Answer("", tool_calls=[ToolCall("weather", {})]))
    asked.id = talk.messages[-1]["tool_calls"][0]["id"] = "the-apps-own"
    talk.give(asked, "cold")
    assert [item["text"] for item in items(only_conversation(warlock), "tool-result")] == ["cold"]
    assert warlock.runs()[0]["toolCalls"] == 1


def test_a_tool_run_while_its_stream_is_open_is_logged_after_its_call(warlock, provider, openai_client):
    provider.queue(ASKS)
    with traces.run("agent"):
        for chunk in openai_client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "Go"}], stream=True
        ):
            for asked in (chunk.choices and chunk.choices[0].delta.tool_calls) or ():
                if asked.id:
                    traces.consent(asked.id, "approved")
                    with traces.tool("weather", call_id=asked.id):
                        pass
    kinds = [item["kind"] for item in items(only_conversation(warlock))]
    assert kinds[-4:] == ["tool-called", "consent", "tool-ran", "turn-ended"]


def test_a_tools_origin_comes_from_its_span_or_its_decorator(warlock, chat):
    traces.tool("forecast", origin="user")(lambda: None)
    tools = [
        WEATHER,
        *({"type": "function", "function": {"name": name}} for name in ("forecast", "unheard_of")),
    ]
    talk = chat(tools=tools)
    asked = talk.say("Weather?", ASKS)
    with pytest.raises(OSError), traces.tool("weather", origin="mcp:met"):
        raise OSError("offline")
    talk.give(asked, "failed")
    first = calls(warlock)[0]
    assert [(tool.get("origin"), tool["schema"]) for tool in first["tools"]] == [
        *zip(["mcp:met", "user", None], tools, strict=True)
    ]
    [state] = first["response"]["toolCalls"]
    assert (state["status"], state["error"]["type"]) == ("failed", "OSError")


def waiting_for(warlock):
    conversation = only_conversation(warlock)
    assert conversation.get("waitingFor") == items(conversation, "turn-started")[-1].get("waitingFor")
    return conversation.get("waitingFor")


def test_a_turn_that_has_long_had_no_news_no_longer_reads_as_waiting(warlock, chat, monkeypatch):
    with record("task", "ask"):
        traces.consent(chat().say("Weather?", ASKS).id, "requested")
    assert "waiting for consent" in transcript(warlock).text and "idle" not in only_conversation(warlock)
    monkeypatch.setattr(cards, "IDLE_AFTER_S", 0)
    conversation, page = only_conversation(warlock), transcript(warlock).text
    assert conversation["idle"] and items(conversation, "turn-started")[0]["idle"]
    assert page.count("no consent came") == 2 and "waiting" not in page


def test_an_open_turn_says_what_it_waits_for_and_goes_on_in_a_later_job(warlock, chat):
    talk = chat()
    with record("task", "ask"):
        asked = talk.say("Weather?", ASKS)
        traces.consent(asked.id, "requested")
    assert waiting_for(warlock) == "consent"
    with record("task", "decide"):
        traces.consent(asked.id, "approved")
    assert waiting_for(warlock) == "tool-results"
    talk.give(asked, "cold")
    assert (waiting_for(warlock), endings(only_conversation(warlock))) == (None, [("completed", 2)])


@pytest.mark.parametrize("work", [lambda: traces.run("decide"), lambda: record("task", "decide")])
def test_cancelled_consent_ends_the_turn_when_nothing_follows(warlock, chat, work):
    with traces.run("ask"):
        asked = chat().say("Weather?", ASKS)
        traces.consent(asked.id, "requested")
    with work():
        traces.consent(asked.id, "cancelled")
    assert endings(only_conversation(warlock)) == [("cancelled", 1)]


def test_a_job_that_fails_in_a_tool_ends_its_turn(warlock, chat):
    talk = chat()
    with pytest.raises(OSError), record("task", "agent"):
        talk.give(talk.say("Weather?", ASKS), "cold", ASKS)
        raise OSError("offline")
    assert endings(only_conversation(warlock)) == [("failed", 2)]


@pytest.mark.parametrize(
    ("choice", "ended"),
    [({"type": "function", "function": {"name": "weather"}}, [("completed", 1)]), ("auto", [])],
)
def test_a_tool_forced_for_structured_output_ends_the_turn_with_its_job(warlock, chat, choice, ended):
    with record("task", "extract"):
        chat(tools=[WEATHER], tool_choice=choice).say("In Oslo", ASKS)
    assert endings(only_conversation(warlock)) == ended
