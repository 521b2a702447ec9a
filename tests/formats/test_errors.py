import pytest

from tests.formats.samples import SAMPLES
from tests.formats.wire import answer_of, aws_frame, named_sse, ndjson, sse, text_of
from traces.formats.errors import MAX_MESSAGE_CHARS

PAGE = b"<html><style>p{}</style><h1>Bad&nbsp;gateway</h1>\n<script>go()</script></html>"


@pytest.mark.parametrize(
    ("status", "body", "kind", "message"),
    [
        (429, {"error": {"type": "rate_limit", "message": "Slow"}}, "rate_limit", "Slow"),
        (
            529,
            {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}},
            "overloaded_error",
            "Busy",
        ),
        (
            400,
            [{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "No"}}],
            "INVALID_ARGUMENT",
            "No",
        ),
        (401, {"error": {"code": "401", "message": "Key"}}, "HTTP 401", "Key"),
        (403, {"Message": "Denied"}, "HTTP 403", "Denied"),
        (404, {"error": "model not found"}, "HTTP 404", "model not found"),
        (422, {"detail": [{"msg": "bad"}]}, "HTTP 422", '[{"msg":"bad"}]'),
        (429, {"error": {"message": "Upstream", "metadata": {"raw": "Slow"}}}, "HTTP 429", "Upstream: Slow"),
        (502, PAGE, "HTTP 502", "Bad gateway"),
        (503, b"", "HTTP 503", "Service Unavailable"),
        (500, b"x" * 100_000, "HTTP 500", "x" * MAX_MESSAGE_CHARS + "…"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_http_error_gives_the_providers_words(status, body, kind, message):
    answer = answer_of("openai-chat", body, status=status)
    assert (answer.status, answer.error.type, answer.error.message) == ("failed", kind, message)


ERROR = {"type": "overloaded", "message": "Busy"}


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("chat", sse({"error": ERROR}, b"[DONE]")),
        ("chat", sse({"choices": [{"finish_reason": "error", "error": ERROR}]})),
        ("anthropic", named_sse({"type": "error", "error": ERROR})),
        ("responses", named_sse({"type": "error", "code": "overloaded", "message": "Busy"})),
        (
            "responses",
            named_sse({"type": "response.failed", "response": {"status": "failed", "error": ERROR}}),
        ),
        ("gemini", sse({"error": ERROR})),
        ("gemini", b'{\n  "error": {\n    "code": 503,\n    "message": "Busy"\n  }\n}\n'),
        ("interactions", sse({"event_type": "error", "error": ERROR})),
        ("converse", aws_frame("throttlingException", {"message": "Busy"}, ":exception-type")),
        ("invoke-anthropic", aws_frame("throttlingException", {"message": "Busy"}, ":exception-type")),
        ("ollama", ndjson({"error": "Busy"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_in_mid_stream_fails_the_call_and_keeps_the_text(name, ending):
    sample = SAMPLES[name]
    count = next(at for at, event in enumerate(sample.events) if "'look.'" in str(event))
    answer = answer_of(
        sample.format, sample.frame(*sample.events[:count]).removesuffix(sse(b"[DONE]")) + ending
    )
    assert (answer.status, answer.error.message, text_of(answer)) == ("failed", "Busy", "Let me ")
