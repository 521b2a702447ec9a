"""What servers that copy OpenAI's formats really send, through the real SDK."""

import pytest

from example.provider import raw
from tests.formats.wire import sse

HI = {"model": "local", "messages": [{"role": "user", "content": "Hi"}]}
BLANK = {"error": {"message": "", "type": "", "code": None}}
BARE_ERROR = {"object": "error", "message": "Out of memory", "code": 500}


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


@pytest.fixture
def streamed(warlock, provider, openai_client, only_call):
    def send(*events):
        provider.queue(raw(sse(*events, b"[DONE]"), content_type="text/event-stream"))
        list(openai_client.chat.completions.create(**HI, stream=True))
        return (call := only_call()), warlock.get(f"/api/calls/{call['spanId']}")["response"]

    return send


def test_an_error_with_no_wrapper_fails_the_call(streamed):
    call, response = streamed(delta(content="He"), BARE_ERROR)
    assert (call["status"], call["error"]["message"], response["text"]) == ("failed", "Out of memory", "He")


def test_a_blank_error_is_none(warlock, provider, openai_client):
    provider.queue(*(raw(BLANK | {name: [{"embedding": [0.0]}]}) for name in ("choices", "output", "data")))
    openai_client.chat.completions.create(**HI)
    openai_client.responses.create(model="local", input="Hi")
    openai_client.embeddings.create(model="local", input="Hi")
    assert [run["status"] for run in warlock.runs()] == ["completed"] * 3


def test_calls_with_one_index_and_no_id_stay_apart(streamed):
    calls = ({"index": 0, "function": {"name": name, "arguments": "{}"}} for name in ("stock", "price"))
    _, response = streamed(*(delta(tool_calls=[call]) for call in calls))
    assert [call["name"] for call in response["toolCalls"]] == ["stock", "price"]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_text": "Hm"},
        {"content": [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]}]},
    ],
)
def test_thinking_is_read_under_other_names(streamed, fields):
    _, response = streamed(delta(**fields), delta(content="Hello"))
    assert (response["thinking"], response["text"]) == ("Hm", "Hello")


def test_usage_inside_the_last_choice_is_read(streamed):
    usage = {"prompt_tokens": 12, "completion_tokens": 3}
    call, _ = streamed(
        delta(content="Hi"), {"choices": [{"delta": {}, "finish_reason": "stop", "usage": usage}]}
    )
    assert (call["usage"]["input"], call["usage"]["output"]) == (12, 3)


@pytest.mark.parametrize(("code", "status"), [(0, "completed"), (1008, "failed")])
def test_an_outcome_code_decides(streamed, code, status):
    call, _ = streamed(delta(content="Hi"), {"base_resp": {"status_code": code, "status_msg": "No credit"}})
    assert (call["status"], call.get("error", {}).get("message")) == (status, "No credit" if code else None)


@pytest.mark.parametrize("before", [[], [delta(content="He")]])
def test_an_error_line_fails_the_call(provider, openai_client, only_call, before):
    message = "The context is full. " * 20
    body = sse(*before) + b'error: {"code":400,"message":"%b"}\n\n' % message.encode() + sse(b"[DONE]")
    provider.queue(raw(body, content_type="text/event-stream"))
    list(openai_client.chat.completions.create(**HI, stream=True))
    call = only_call()
    assert (call["status"], call["error"]["message"]) == ("failed", message)
