"""Every SDK, sync and async, in every way that a call can go."""

import asyncio
import re

import pytest

from example.provider import error
from tests.capture import sdks
from tests.capture.sdks import SDKS, Options, ask
from tests.formats.samples import PIECES
from tests.support.waiting import eventually

CASES = [pytest.param(sdk, mode, id=f"{name}-{mode}") for name, sdk in SDKS.items() for mode in sdk.modes]
every_sdk = pytest.mark.parametrize(("sdk", "mode"), CASES)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
# These differ between any two requests.
VOLATILE = re.compile(r"authorization|x-amz-date|amz-sdk-.*|.*idempotency.*|x-litellm.*")
MADE_UP = re.compile(r"chatcmpl-[\w-]+|created=\d+|0x[0-9a-f]+")


def sent(request):
    headers = [(name, value) for name, value in request.headers.items() if not VOLATILE.fullmatch(name)]
    return request.method, request.path, headers, request.body


def seen(action):
    try:
        return MADE_UP.sub("", repr(action()))
    except Exception as raised:
        return type(raised), MADE_UP.sub("", str(raised))


@pytest.fixture
def on_and_off(provider, warlock, override):
    """Run an action without Warlock and with it, check that nobody can tell, and give what it saw."""

    def compare(make_reply, action):
        results = []
        for debug in (False, True):
            override(DEBUG=debug)
            provider.reset()
            provider.script = lambda request: make_reply()
            results.append((seen(action), [sent(request) for request in provider.received]))
        assert results[0] == results[1]
        return results[1][0]

    return compare


@every_sdk
@streamed_or_not
def test_a_call_is_recorded_once_and_unchanged(sdk, mode, stream, provider, on_and_off, only_call):
    result = on_and_off(lambda: sdk.reply(stream), lambda: ask(sdk, mode, provider.url, stream=stream))
    assert isinstance(result, str), result
    call = only_call()
    assert (call["status"], call["model"], call["name"]) == ("completed", "m", "Round 1 → lookup")
    assert (call["usage"]["input"], call["usage"]["output"]) == (30, 20)
    assert call["attributes"]["callSite"].startswith(f"{sdks.__file__}:")
    assert ("timeToFirstToken" in call["attributes"]) == stream


@every_sdk
@streamed_or_not
def test_a_refused_call_fails(sdk, mode, stream, provider, on_and_off, only_call):
    result = on_and_off(lambda: error(400, "No."), lambda: ask(sdk, mode, provider.url, stream=stream))
    assert isinstance(result, tuple)
    call = only_call()
    assert (call["status"], call["error"]["message"]) == ("failed", "No.")
    assert [attempt["httpStatus"] for attempt in call["attempts"]] == [400]
    assert "input" not in call.get("usage", {})


@every_sdk
def test_a_stream_whose_connection_is_cut_is_not_completed(
    sdk, mode, provider, on_and_off, only_call, text_of
):
    on_and_off(lambda: sdk.reply(True, cut_after=1), lambda: ask(sdk, mode, provider.url, stream=True))
    call = only_call()
    assert (call["status"], text_of(call)) == ("failed", PIECES[0])


@every_sdk
def test_a_stream_that_the_app_leaves_is_cancelled(sdk, mode, provider, warlock, only_call, text_of, caplog):
    provider.queue(sdk.reply(True, pause_after=1))
    if mode == "sync":
        next(iter(sdk.ask(Options(provider.url, False, True, 1))))
    else:
        with pytest.raises(asyncio.CancelledError):
            ask(sdk, mode, provider.url, stream=True, on_item=lambda: asyncio.current_task().cancel())
    eventually(warlock.runs)  # LiteLLM's logging thread holds on to a stream for a moment.
    call = only_call()
    assert call["status"] == "cancelled"
    assert text_of(call) == PIECES[0]
    assert "error" not in call
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.parametrize(("sdk", "mode"), [case for case in CASES if case.values[0].retries])
@streamed_or_not
def test_retries_are_attempts_of_one_call(sdk, mode, stream, provider, warlock, only_call, monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0.001)
    monkeypatch.setattr("random.uniform", lambda low, high: low)
    provider.queue(error(503), error(503), sdk.reply(stream))
    ask(sdk, mode, provider.url, stream=stream, tries=3)
    call = only_call()
    outcomes = [(attempt["httpStatus"], attempt["status"]) for attempt in call["attempts"]]
    assert outcomes == [(503, "failed"), (503, "failed"), (200, "completed")]
    assert (call["status"], call["usage"]["total"]) == ("completed", 50)
    assert warlock.runs()[0]["retries"] == 2
