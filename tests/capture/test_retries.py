import asyncio
import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from example.provider import Answer, error, raw
from tests.capture.sdks import QUESTION
from tests.support.api import spans
from traces.times import from_iso

ASK = {"model": "m", "messages": QUESTION}


def statuses(call):
    return [attempt.get("httpStatus") for attempt in call["attempts"]]


def calls(warlock):
    return [call for run in warlock.runs() for call in spans(warlock.run(run["traceId"]), "model")]


def test_attempts_show_the_wait_between_them(provider, openai_client, only_call):
    provider.queue(error(429, retry_after=0.1))
    openai_client.chat.completions.create(**ASK)
    call = only_call()
    first, second = call["attempts"]
    assert from_iso(second["startedAt"]) - from_iso(first["endedAt"]) >= 0.09
    assert (call["startedAt"], call["endedAt"]) == (first["startedAt"], second["endedAt"])


def test_a_call_that_runs_out_of_attempts_is_one_failure(provider, openai_client, only_call):
    provider.queue(error(500), error(502), error(529))
    with pytest.raises(openai.APIStatusError):
        openai_client.chat.completions.create(**ASK)
    call = only_call()
    assert (call["status"], statuses(call)) == ("failed", [500, 502, 529])


def test_a_lost_connection_is_retried_too(provider, openai_client, only_call, monkeypatch):
    monkeypatch.setattr(openai_client, "_calculate_retry_timeout", lambda *args, **kwargs: 0)
    provider.queue(Answer("Hi", cut_after=0), raw([b'{"id":', b"1}"], cut_after=1))
    openai_client.chat.completions.create(**ASK)
    call = only_call()
    assert (call["status"], statuses(call)) == ("completed", [None, 200, 200])


def test_an_unreachable_provider_is_a_failure(only_call):
    with socket.socket() as closed, pytest.raises(openai.APIConnectionError):
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        openai.OpenAI(base_url=url, max_retries=0).chat.completions.create(**ASK)
    assert only_call()["error"]["type"] == "ConnectError"


def test_the_apps_own_retry_loop_makes_separate_calls(provider, openai_client, warlock):
    provider.queue(error(400), error(400))
    for _ in range(3):
        with contextlib.suppress(openai.BadRequestError):
            openai_client.chat.completions.create(**ASK)
    assert sorted(map(statuses, calls(warlock))) == [[200], [400], [400]]


def test_a_pool_that_runs_the_sdk_directly_holds_no_failure_back(provider, openai_client, warlock):
    provider.queue(error(400), error(400))
    with ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            assert pool.submit(openai_client.chat.completions.create, **ASK).exception()
        assert list(map(statuses, calls(warlock))) == [[400], [400]]


@pytest.mark.anyio
async def test_identical_calls_side_by_side_keep_their_own_attempts(provider, async_openai_client, warlock):
    provider.script = lambda request: (
        error(429, retry_after=0.02) if request.headers["x-stainless-retry-count"] == "0" else Answer("Hi")
    )
    await asyncio.gather(*(async_openai_client.chat.completions.create(**ASK) for _ in range(6)))
    assert list(map(statuses, calls(warlock))) == [[429, 200]] * 6


def test_a_redirect_is_neither_a_failure_nor_a_retry(provider, openai_client, only_call):
    provider.queue(raw("", status=307, headers={"Location": "/moved/v1/chat/completions"}))
    openai_client.chat.completions.create(**ASK)
    assert statuses(only_call()) == [200]
