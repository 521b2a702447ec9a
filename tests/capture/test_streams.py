"""The ways in which an app, or a provider, can end a stream."""

import asyncio
import copy
import gc

import anthropic
import openai
import pytest

from example.provider import Answer, Usage, raw
from tests.capture.sdks import QUESTION
from tests.formats.wire import sse
from tests.support.waiting import TIMEOUT, eventually
from traces.store import runs

ASK = {"model": "m", "messages": QUESTION, "stream": True}
WITH_USAGE = ASK | {"stream_options": {"include_usage": True}}


def test_closing_a_stream_cancels_it_with_the_tokens_so_far(provider, anthropic_client, only_call):
    provider.queue(Answer("One two three", usage=Usage(30, 20), pause_after=2))
    with anthropic_client.messages.stream(model="m", max_tokens=9, messages=QUESTION) as stream:
        assert next(stream.text_stream) == "One"
    assert provider.received[0].abandoned.wait(TIMEOUT)
    call = only_call()
    assert (call["status"], call["usage"]["input"]) == ("cancelled", 30)
    assert call["attributes"]["usagePartial"] is True


def test_a_dropped_stream_shows_up_without_a_flush(provider, openai_client, warlock):
    provider.queue(Answer("One two three", pause_after=1))
    next(openai_client.chat.completions.create(**ASK))
    assert eventually(lambda: runs.aggregate(runs.RunFilter())["cancelled"]) == 1


def test_a_stream_that_is_never_read_is_cancelled(provider, openai_client, only_call):
    openai_client.chat.completions.create(**ASK)
    assert only_call()["status"] == "cancelled"


def test_a_stream_that_is_only_paused_is_left_to_finish(provider, openai_client, warlock, only_call):
    provider.queue(answer := Answer("One two three", pause_after=1))
    stream = openai_client.chat.completions.create(**WITH_USAGE)
    next(stream)
    assert warlock.runs() == []
    answer.resume.set()
    list(stream)
    assert only_call()["usage"]["total"] == 15


@pytest.mark.anyio
async def test_breaking_out_of_an_async_stream_logs_nothing(provider, async_openai_client, only_call, caplog):
    provider.queue(Answer("One two three", pause_after=1))
    async for _ in await async_openai_client.chat.completions.create(**ASK):
        break
    gc.collect()
    assert await asyncio.to_thread(provider.received[0].abandoned.wait, TIMEOUT)
    assert only_call()["status"] == "cancelled"
    assert [record.message for record in caplog.records if record.levelname != "INFO"] == []


@pytest.mark.anyio
async def test_cancelling_before_any_response_propagates(provider, async_openai_client, only_call):
    provider.queue(Answer("Hi", pause_after=0))
    task = asyncio.create_task(async_openai_client.chat.completions.create(**ASK))
    await asyncio.to_thread(eventually, lambda: provider.received)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert only_call()["status"] == "cancelled"


@pytest.mark.anyio
async def test_a_late_end_of_body_does_not_make_success_cancelled(provider, async_openai_client, only_call):
    chunk = {"choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}]}
    provider.queue(raw([sse(chunk, b"[DONE]")], content_type="text/event-stream", pause_after=1))
    assert len([chunk async for chunk in await async_openai_client.chat.completions.create(**ASK)]) == 1
    assert only_call()["status"] == "completed"


def test_an_error_event_fails_the_call(provider, anthropic_client, only_call, text_of):
    provider.queue(Answer("One two three", error_after=2))
    with pytest.raises(anthropic.APIStatusError):
        list(anthropic_client.messages.create(**ASK, max_tokens=9))
    call = only_call()
    assert (call["status"], text_of(call)) == ("failed", "One two")


def test_a_stream_that_ends_early_is_incomplete(provider, openai_client, only_call):
    chunk = {"choices": [{"index": 0, "delta": {"content": "Hi"}}]}
    provider.queue(raw([sse(chunk)], content_type="text/event-stream"))
    list(openai_client.chat.completions.create(**ASK))
    assert only_call()["status"] == "incomplete"


def test_an_answer_that_cannot_be_parsed_is_a_call_that_says_so(provider, openai_client, only_call):
    provider.queue(raw("<h1>Maintenance</h1>", content_type="text/html"))
    openai_client.chat.completions.with_raw_response.create(model="m", messages=QUESTION)
    assert only_call()["error"]["type"] == "UnreadableResponse"


def test_time_to_first_token_ignores_events_without_output(provider, openai_client, only_call):
    deltas = [{"role": "assistant"}, {"content": "One"}, {"content": " two"}]
    chunks = [*(sse({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas), sse(b"[DONE]")]
    provider.queue(raw(chunks, content_type="text/event-stream", delay=0.05))
    list(openai_client.chat.completions.create(**ASK))
    call = only_call()
    assert 50 <= call["attributes"]["timeToFirstToken"] < call["duration"]


def test_raw_responses_and_omitted_arguments_work_as_usual(provider, openai_client, only_call):
    provider.queue(Answer("One two", headers={"x-request-id": "r7"}))
    response = openai_client.chat.completions.with_raw_response.create(**ASK, tools=openai.omit)
    with response.parse() as stream:
        text = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
    assert (text, response.headers["x-request-id"]) == ("One two", "r7")
    assert response.elapsed.total_seconds() > 0
    assert only_call()["status"] == "completed"


def test_the_apps_messages_are_sent_and_left_as_they_are(provider, openai_client, warlock, only_call):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [{"role": "user", "content": [image]}]
    original = copy.deepcopy(messages)
    openai_client.chat.completions.create(model="m", messages=messages)
    assert provider.received[0].json["messages"] == messages == original
    messages.append({"role": "user", "content": "Later"})
    assert warlock.get(f"/api/calls/{only_call()['spanId']}/request")["messages"] == original
