"""Cases that cross several parts of Warlock, and that tools like it are known to get wrong."""

import json
import os
from contextlib import ExitStack

import httpx
import openai
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import path

from example.provider import Answer, ToolCall, error, raw
from tests.cli.commands import files_of
from tests.hostapp.models import Author
from tests.support.servers import serve
from tests.transcript.chats import Chat, only_conversation
from tests.transcript.tab.reading import Page, span_ids

HELLO = [{"role": "user", "content": "Hello"}]


def failing(request):
    authors = Author.objects.all()
    raise LookupError(authors)


urlpatterns = [path("", failing)]


def events(*payloads):
    return raw([f"data: {json.dumps(payload)}\n\n" for payload in payloads], content_type="text/event-stream")


def every_reading(warlock):
    """Of the one conversation, and of the runs."""
    id = only_conversation(warlock)["id"]
    paths = ["/ai", f"/traces/{id}", *(f"/api/conversations/{id}{view}" for view in ("", "/export"))]
    for call in span_ids(warlock):
        paths += [
            f"/calls/{call}",
            *(f"/api/calls/{call}{view}" for view in ("", "/request", "/curl", "/python")),
        ]
    for run in warlock.runs():
        paths += [f"/ai?run={run['traceId']}", f"/api/ai/runs/{run['traceId']}"]
    responses = {path: warlock.send("GET", path) for path in paths}
    assert {response.status_code for response in responses.values()} == {200}
    return responses


def test_a_queryset_in_a_failing_views_locals_is_never_evaluated(client, warlock, override, db):
    override(ROOT_URLCONF=__name__, DEBUG_PROPAGATE_EXCEPTIONS=True)
    with CaptureQueriesContext(connection) as captured, pytest.raises(LookupError):
        client.get("/")
    [row] = warlock.requests()
    assert (len(captured), warlock.request(row["id"])["exception"]["message"]) == (0, "<QuerySet>")


def test_totals_that_a_stream_repeats_count_once(warlock, provider):
    opening = {"model": "m", "content": [], "usage": {"input_tokens": 30, "output_tokens": 1}}
    ending = {"delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": 30, "output_tokens": 20}}
    steps = {"message_start": {"message": opening}, "message_delta": ending, "message_stop": {}}
    provider.queue(events(*({"type": kind, **members} for kind, members in steps.items())))
    httpx.post(f"{provider.url}/v1/messages", json={"model": "m", "max_tokens": 9, "messages": HELLO})

    totals = {"usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 20}}
    piece = {"content": {"parts": [{"text": "Hi"}]}}
    provider.queue(
        events(*(totals | {"candidates": [piece | end]} for end in ({}, {}, {"finishReason": "STOP"})))
    )
    httpx.post(f"{provider.url}/v1beta/models/m:streamGenerateContent", json={"contents": [piece["content"]]})

    figures = [(run["status"], run["usage"]["input"], run["usage"]["output"]) for run in warlock.runs()]
    assert figures == [("completed", 30, 20)] * 2


def test_the_key_of_a_refused_call_is_nowhere(warlock, provider):
    key = "sk-proj-" + "Zx9Q" * 12
    provider.queue(error(429, f"Rate limit reached for {key}."))
    with pytest.raises(openai.RateLimitError, match=key), openai.OpenAI(api_key=key, max_retries=0) as client:
        client.chat.completions.create(model="m", messages=HELLO, extra_query={"api-key": key})
    shown = b"".join(response.content for response in every_reading(warlock).values())
    stored = b"" if "DATABASE" in warlock.keys else b"".join(files_of(warlock.data_dir).values())
    assert b"Rate limit reached" in shown and b"Zx9Q" not in shown + stored


def test_an_awkward_tool_result_is_stored_with_its_neighbours(warlock, provider, openai_client):
    written = "<rule id='1'>日本語で答える</rule>"
    chat = Chat(provider, openai_client)
    asked = chat.say(written, Answer("", tool_calls=[ToolCall("weigh", {})]))
    result = {"role": "tool", "tool_call_id": asked.id, "content": "a\0b\ud83d NaN"}
    body = {"model": "gpt-a", "messages": [*chat.messages, result], "temperature": float("nan")}
    httpx.post(f"{provider.url}/v1/chat/completions", content=json.dumps(body))

    readings, last = every_reading(warlock), span_ids(warlock)[-1]
    for response in readings.values():
        if response["Content-Type"] == "application/json":
            json.dumps(json.loads(response.content, parse_constant=pytest.fail), ensure_ascii=False).encode()
    assert [message["text"] for message in readings[f"/api/calls/{last}"].json()["messages"]] == [
        written,
        "",
        "a\0b\ufffd NaN",
    ]
    assert written in Page(readings[f"/calls/{last}"]).written


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="counts threads as Linux lists them")
def test_closed_tabs_free_their_threads(warlock):
    with serve("runserver", warlock=warlock.keys) as server, ExitStack() as tabs:

        def threads():
            return len(os.listdir(f"/proc/{server.pid}/task"))

        streams = [tabs.enter_context(server.events()) for _ in range(8)]
        assert server.http.get("/ping/").json() == {"ok": True}
        for stream in streams:  # By now the threads that outlive the tabs have all started.
            stream.next("request")
        while_open = threads()
        tabs.close()
        server.wait_until(lambda: threads() <= while_open - 8)
