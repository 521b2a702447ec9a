"""A call belongs to the request that caused it, wherever it is made."""

import pytest

from example.provider import Answer
from tests.support.processes import manage
from tests.support.servers import serve


def check_linked(warlock, response):
    request = warlock.request(response["X-Request-ID"])
    [run] = request["runs"]
    assert (run["status"], request["queryCount"]) == ("completed", 1)
    assert request["duration"] >= run["duration"] >= 50


def test_a_call_after_a_streaming_views_first_chunk(provider, client, warlock, db):
    provider.queue(Answer("Hi", latency=0.05))
    response = client.get("/calls/streamed/")
    assert b"".join(response.streaming_content) == b"Thinking. Hi"
    check_linked(warlock, response)


@pytest.mark.anyio
async def test_a_call_after_an_async_streaming_views_first_chunk(provider, async_client, warlock, db):
    provider.queue(Answer("Hi", latency=0.05))
    response = await async_client.get("/calls/streamed_async/")
    assert b"".join([chunk async for chunk in response.streaming_content]) == b"Thinking. Hi"
    check_linked(warlock, response)


def test_a_stream_that_a_view_breaks_out_of(provider, client, only_call, text_of):
    provider.queue(Answer("One two three", pause_after=1))
    response = client.get("/calls/first_word/")
    call = only_call(requestId=response["X-Request-ID"])
    assert (response.content, call["status"], text_of(call)) == (b"One", "cancelled", "One")


def test_a_call_in_a_thread_that_a_view_starts_is_kept(provider, client, only_call):
    client.get("/calls/in_thread/")
    assert only_call()["attributes"]["function"] == "<lambda>"


def test_a_call_in_a_preloaded_gunicorn_worker(provider, tmp_path):
    with serve("gunicorn", "--preload", data_dir=tmp_path / "data") as server:
        response = server.http.get("/ask/")
        [run] = server.wait_until(server.runs)
    assert run["requestId"] == response.headers["X-Request-ID"]


def test_a_stream_that_is_open_when_a_command_exits(provider, warlock, only_call, text_of):
    provider.queue(Answer("One two three", pause_after=1))
    code = (
        "import httpx, os; body = {'model': 'm', 'messages': [], 'stream': True}; client = httpx.Client();"
        "url = os.environ['OPENAI_BASE_URL'] + '/chat/completions';"
        "request = client.build_request('POST', url, json=body);"
        "os.kept = client.send(request, stream=True).iter_bytes(); next(os.kept)"
    )
    manage("shell", "--no-imports", "-c", code, warlock=warlock.keys)
    call = only_call()
    assert (call["status"], text_of(call)) == ("cancelled", "One")
