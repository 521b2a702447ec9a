"""What a call showed the model, and how that differs from the call before."""

import base64
import copy
import json
import random

import httpx
import pytest

import traces
from example.provider import Answer, ToolCall, error
from tests.transcript.chats import WEATHER, calls, changes, conversations, items, only_conversation

KEY = "sk-proj-Abcdefghijklmnop1234567890"


def tool(name, **properties):
    return {
        "type": "function",
        "function": {"name": name, "parameters": {"type": "object", "properties": properties}},
    }


def test_each_difference_in_the_setup_is_named_with_both_values(warlock, chat):
    def prompt(**texts):
        return "\n\n".join(
            traces.section(text, origin="project", label=label) for label, text in texts.items()
        )

    talk = chat(prompt(role="You are kind.", clock="It is 12:00.", old="Rhyme."))
    talk.say("One", tools=[WEATHER, tool("kept"), tool("gone")], temperature=0)
    talk.messages[0]["content"] = prompt(role="You are kind.", clock="It is 12:01.", new="Be brief.")
    talk.say("Two", tools=[tool("kept"), tool("weather", town={}), tool("fresh")], temperature=1)
    second = calls(warlock)[1]
    assert changes(second) == [
        *[("section-edited", "clock"), ("section-removed", "old"), ("section-added", "new")],
        *[("tool-redefined", "weather"), ("tool-removed", "gone"), ("tool-added", "fresh")],
        ("parameter-changed", "temperature"),
    ]
    values = [(change["before"], change["after"]) for change in second["changes"][::3]]
    assert values == [("It is 12:00.", "It is 12:01."), (WEATHER, tool("weather", town={})), (0, 1)]
    assert changes(items(only_conversation(warlock), "request")[1]) == changes(second)
    assert second["counts"] == {"sections": 3, "tools": 3, "messages": 3}


def test_an_edited_message_is_marked_where_it_was_first_sent(warlock, chat):
    talk = chat()
    with traces.run("chat", session_id="s"):
        for text in ("yes", "yes", "go"):
            talk.say(text, f"Answer {len(talk.messages)}")
        talk.messages[2]["content"] = "no"
        talk.messages[1]["content"] = "Other words"
        talk.say("again")
    *_, third, last = calls(warlock)
    assert [(change["kind"], change["before"], change["after"]) for change in last["changes"]] == [
        *[("message-edited", "Answer 0", "Other words"), ("message-edited", "yes", "no")]
    ]
    assert [message["index"] for message in third["messages"] if message.get("editedSince")] == [1, 2]
    answers = items(only_conversation(warlock), "answer")
    assert [answer["text"] for answer in answers if answer.get("editedSince")] == ["Answer 0"]


def test_a_moving_cache_marker_is_no_change(warlock, anthropic_client):
    history = []
    for text in ("One", "Two", "Three"):
        marked = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
        reply = anthropic_client.messages.create(
            model="m", max_tokens=9, messages=[*history, {"role": "user", "content": marked}]
        )
        history += [{"role": "user", "content": text}, {"role": "assistant", "content": reply.content}]
    assert [call["changes"] for call in calls(warlock)] == [[]] * 3
    assert [len(item["messages"]) for item in items(only_conversation(warlock), "request")] == [1, 1, 1]


def test_a_marker_on_the_whole_request_is_no_change(warlock, anthropic_client):
    for extra in ({}, {"cache_control": {"type": "ephemeral"}}):
        with traces.run("chat", session_id="s"):
            messages = [{"role": "user", "content": "Hi"}]
            anthropic_client.messages.create(model="m", max_tokens=9, messages=messages, extra_body=extra)
    assert calls(warlock)[1]["changes"] == []


def test_parameters_that_a_provider_wraps_go_by_their_own_names(warlock, provider):
    for temperature in (0.2, 0.9):
        config = {"temperature": temperature, "maxOutputTokens": 9}
        body = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "generationConfig": config}
        with traces.run("chat", session_id="s"):
            httpx.post(f"{provider.url}/v1beta/models/gemini-x:generateContent", json=body)
    second = calls(warlock)[1]
    assert (second["parameters"], changes(second)) == (config, [("parameter-changed", "temperature")])
    assert warlock.get(f"/api/calls/{second['spanId']}/request") == body


def test_any_two_calls_can_be_compared(warlock, chat):
    chat("Be brief.").say("Hi")
    chat("Be kind.").say("Hi")
    (first,), (second,) = (calls(warlock, found) for found in conversations(warlock))
    [change] = warlock.get(f"/api/calls/{second['spanId']}/changes", since=first["spanId"])["changes"]
    assert change == {
        "kind": "section-edited",
        "name": "unlabelled",
        "before": "Be brief.",
        "after": "Be kind.",
    }


def test_secrets_are_masked_but_schemas_and_figures_are_not(warlock, chat, provider):
    login = tool("login", password={"type": "string", "default": "none"}, api_key={"type": "string"})
    remote = {"type": "mcp", "server_label": "x", "authorization": "hunter2-mcp"}
    schema = {"type": "json_schema", "json_schema": {"name": "x", "schema": login["function"]["parameters"]}}
    talk = chat(
        f"Use {KEY}.",
        tools=[login, remote],
        response_format=schema,
        max_tokens=5,
        extra_query={"key": "hunter2-url"},
    )
    asked = talk.say(
        f"Mine is {KEY}", Answer("", tool_calls=[ToolCall("login", {"password": "hunter2-arg"})])
    )
    talk.give(
        asked,
        json.dumps({"access_token": "hunter2-result"}),
        f"It was {KEY}",
        extra_headers={"X-Api-Key": "hunter2-header"},
    )
    conversation = only_conversation(warlock)
    exported = warlock.fetch(f"/api/conversations/{conversation['id']}/export").content.decode()
    assert (
        KEY in exported,
        "hunter2" in exported + json.dumps(conversation),
        KEY in conversation["title"],
    ) == (False,) * 3
    second = calls(warlock)[1]
    sent = warlock.get(f"/api/calls/{second['spanId']}/request")
    assert (sent["tools"][0], sent["response_format"], sent["max_tokens"], second["changes"]) == (
        login,
        schema,
        5,
        [],
    )
    assert second["parameters"] == {"response_format": schema, "max_tokens": 5}


def test_a_file_is_left_out_and_loaded_on_demand(warlock, chat, provider):
    picture = b"\x89PNG" + random.Random(0).randbytes(100_000)
    inline, page = (
        f"data:{kind};base64,{base64.b64encode(picture).decode()}" for kind in ("image/png", "image/svg+xml")
    )
    chat().say(
        [
            {"type": "image_url", "image_url": {"url": url}}
            for url in (inline, page, "https://example.com/a.png")
        ]
    )
    [call] = calls(warlock)
    image, svg, remote = call["messages"][0]["parts"]
    assert (image["size"], remote["url"], len(json.dumps(call)) < 5000) == (
        len(picture),
        "https://example.com/a.png",
        True,
    )
    shown, download = (warlock.fetch(f"/api/parts/{part['ref']}") for part in (image, svg))
    assert (shown.content, shown["Content-Type"], download["Content-Type"]) == (
        picture,
        "image/png",
        "application/octet-stream",
    )
    assert warlock.get(f"/api/calls/{call['spanId']}/request") == provider.received[0].json


def test_a_long_text_is_cut_in_the_transcript_and_says_so(warlock, chat):
    text = "word " * 10_000
    chat().say(text)
    [part] = items(only_conversation(warlock), "request")[0]["messages"][0]["parts"]
    assert (len(part["text"]), part["cutFrom"]) == (20_000, len(text))
    assert (
        warlock.fetch(f"/api/parts/{part['ref']}").content.decode()
        == calls(warlock)[0]["messages"][0]["text"]
        == text
    )


@pytest.mark.parametrize(
    "body",
    [
        b'{"model": "m", "temperature": NaN, "messages": [{"role": "user", "content": "a\\u0000b \\ud83d \xff"}]}',
        b'{\n "model": "m",\n "messages": [\n  {"role": "user", "content": "<a>\xe6\x97\xa5</a>"}\n ]\n}',
        b'{"model": "m", "messages": [',
        b'{"model": "m", "messages": [], "tools": null}',
    ],
)
def test_awkward_requests_are_stored_and_read_back_as_strict_json(warlock, provider, body):
    provider.queue(error(400, "No."))
    httpx.post(f"{provider.url}/v1/chat/completions", content=body)
    conversation = only_conversation(warlock)
    [call] = calls(warlock)
    for path in (
        f"calls/{call['spanId']}/request",
        f"calls/{call['spanId']}",
        f"conversations/{conversation['id']}/export",
    ):
        parsed = json.loads(warlock.fetch(f"/api/{path}").content, parse_constant=pytest.fail)
        assert json.dumps(parsed, ensure_ascii=False).encode()
    assert ("unreadable" in call, "damaged" in call) == (body.endswith(b"["), False)


def test_the_record_shows_the_list_as_it_was_when_sent(warlock, chat):
    talk = chat("Be brief.")
    talk.say("One")
    expected = copy.deepcopy(talk.messages[:2])
    talk.messages[1]["content"] = "Changed"
    assert warlock.get(f"/api/calls/{calls(warlock)[0]['spanId']}/request")["messages"] == expected


@pytest.mark.parametrize(
    "path", ["calls/x", "calls/x/request", "parts/x/y/0", "conversations/x", "conversations/x%00/export"]
)
def test_an_unknown_record_is_a_404(warlock, path):
    assert warlock.fetch(f"/api/{path}").status_code == 404
