import pytest

from tests.formats.wire import answer_of, aws_frame, encoded, ndjson, sse
from traces.formats.framing import read_events

A, B = {"text": "a\u2028data: x"}, {"text": "b"}


@pytest.mark.parametrize(
    "body",
    [
        sse(A, B, newline=b"\r"),
        sse(A, B, newline=b"\r\n"),
        sse(A, B).rstrip(),
        sse(A, B).replace(b"\n\n", b"\n"),
        sse(A, B).replace(b"data: {", b"data:{"),
        sse(A, B).replace(b"\\u2028", "\u2028".encode()),
        sse(A, B).replace(b'"text": ', b'"text":\ndata: '),
        b"\xef\xbb\xbf" + sse(A, B),
        b": keep-alive\n\n" + sse(A) + b"id: 4\nretry: 10\ndata:\n\nevent: ping\ndata: ping\n\n" + sse(B),
        b"\n" + ndjson(A) + b"\r\n" + encoded(B),
        encoded([A, B]),
        encoded([A, B])[:-1] + b', {"te',
    ],
)
def test_every_framing_gives_the_same_events(body):
    events = read_events(body, "")
    assert (events.items, events.streamed, events.unreadable) == ([A, B], True, None)


def test_a_garbled_event_is_skipped_and_counted():
    events = read_events(sse(A, b"{oops", B, b"[DONE]"), "")
    assert (events.items, events.done) == ([A, B], True)
    assert events.unreadable == "1 of the response's events could not be parsed."


@pytest.mark.parametrize("data", [b"Overloaded", b'{"message": "Overloaded"}'])
def test_an_event_named_error_is_an_error_whatever_it_holds(data):
    answer = answer_of("openai-chat", sse({"choices": []}) + b"event: error\ndata: " + data + b"\n\n")
    assert (answer.status, answer.error.message) == ("failed", "Overloaded")


def test_amazon_frames_stop_at_a_damaged_one():
    assert read_events(aws_frame("a", B) + b"\x00" * 20 + aws_frame("b", B), "").items == [{"a": B}]
