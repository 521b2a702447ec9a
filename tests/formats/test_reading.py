"""What holds for every format."""

import pytest

from tests.formats.samples import SAMPLES, SCHEMA, TEXT
from tests.formats.wire import (
    answer_of,
    calls_of,
    counts_of,
    encoded,
    message_of,
    messages_of,
    prompt_of,
    sse,
    text_of,
    tools_of,
)
from traces.formats import endpoints, reading

every_format = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
STREAM = "text/event-stream"


@pytest.mark.parametrize("name", reading.MODULES)
def test_each_registered_format_loads_under_its_name(name):
    assert reading.get(name).name == name


@every_format
def test_a_request_gives_its_model_messages_and_tools(sample):
    assert endpoints.match("POST", sample.url).format == sample.format
    prompt = prompt_of(sample.format, sample.request | {"temperature": 0.5}, sample.url)
    messages = prompt.system + messages_of(sample.format, prompt)
    assert prompt.model == "m"
    assert [(m.role, text_of(m)) for m in messages] == [("system", "Be brief."), ("user", "Where is it?")]
    assert [(t.name, t.parameters) for t in tools_of(sample.format, prompt)] == [("lookup", SCHEMA)]
    assert prompt.parameters.keys() - {"anthropic_version"} == {"temperature"}


@every_format
@pytest.mark.parametrize("content_type", ["application/json", STREAM, ""])
def test_streamed_and_whole_answers_agree_whatever_the_content_type(sample, content_type):
    whole = answer_of(sample.format, sample.whole, content_type)
    streamed = answer_of(sample.format, sample.stream, content_type)
    for answer in (whole, streamed):
        assert (answer.status, answer.unreadable, text_of(answer)) == ("completed", None, TEXT)
        assert calls_of(answer) == [("c1", "lookup", '{"order":7}')]
        assert counts_of(answer) == (30, 20)
    assert whole.first_token_offset is None


@every_format
def test_a_resent_answer_reads_to_the_same_parts(sample):
    resent = [message_of(sample.format, entry) for entry in sample.resent]
    assert {message.role for message in resent} == {"assistant"}
    assert [part for m in resent for part in m.parts] == answer_of(sample.format, sample.stream).parts


@every_format
def test_a_tool_result_is_a_tool_message(sample):
    message = message_of(sample.format, sample.result)
    [part] = message.parts
    assert (message.role, part.kind, part.id) == ("tool", "tool_result", "c1")
    assert "shipped" in part.text


@every_format
def test_a_stream_cut_anywhere_keeps_what_arrived_and_claims_no_more(sample):
    stream = sample.stream
    first = answer_of(sample.format, stream, STREAM).first_token_offset
    for end in range(0, len(stream), 3):
        answer = answer_of(sample.format, stream[:end], STREAM)
        assert answer.unreadable is None, end
        assert TEXT.startswith(text_of(answer))
        assert answer.status is None or calls_of(answer) == [("c1", "lookup", '{"order":7}')]
        if end >= first or end < first - 4:
            assert bool(text_of(answer)) == (end >= first), end


@every_format
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b'{"choices": [', b"", b"\xff\xfe", b"42"])
def test_a_body_that_cannot_be_parsed_says_so(sample, body):
    answer = answer_of(sample.format, body)
    assert (answer.status, answer.parts, answer.tokens) == (None, [], None)
    assert answer.unreadable


@every_format
def test_awkward_values_lose_nothing_around_them(sample):
    awkward = b'it\\ud83d\\u0000?", "x": NaN, "y": ' + b"[" * 3000 + b"]" * 3000
    prompt = prompt_of(sample.format, encoded(sample.request).replace(b'it?"', awkward), sample.url)
    assert text_of(messages_of(sample.format, prompt)[-1]) == "Where is it\ufffd\x00?"
    assert b"\\ud83d" in bytes(prompt.messages[-1])
    answer = answer_of(sample.format, encoded(sample.whole).replace(b'look."', awkward))
    assert (answer.status, text_of(answer), counts_of(answer)) == (
        "completed",
        "Let me it\ufffd\x00?",
        (30, 20),
    )


def test_a_character_split_between_events_is_whole_again():
    stream = sse(*({"choices": [{"delta": {"content": half}}]} for half in ("\ud83d", "\ude00")), b"[DONE]")
    assert text_of(answer_of("openai-chat", stream)) == "😀"


@pytest.mark.parametrize(
    ("url", "body"),
    [
        ("https://sms.example/v1/messages", {"to": "+15550100", "text": "Hi"}),
        ("https://sms.example/v1/messages", {"messages": [{"to": "+15550100"}]}),
        ("https://mail.example/v3/shop/messages", b"to=a%40shop.example&text=Hi"),
        ("https://survey.example/forms/1/responses", {"input": "Yes"}),
        ("https://survey.example/forms/1/responses", [1, 2]),
        ("https://crm.example/interactions", {"agent": "desk-4", "note": "Called back"}),
        ("https://course.example/completions", {"lesson": 3}),
        ("https://chat.example/api/chat", {"messages": ["Hi"]}),
        ("http://localhost:11434/api/generate", {"model": "llama3", "keep_alive": 0}),
    ],
)
def test_a_request_that_only_shares_a_path_is_not_a_call(url, body):
    assert prompt_of(endpoints.match("POST", url).format, body, url) is None


@every_format
def test_an_unreadable_request_to_a_model_is_still_a_call(sample):
    prompt = prompt_of(sample.format, b'{"messages": [', sample.url)
    assert prompt.unreadable == "The request body is not valid JSON."
    assert prompt.messages == []
