import pytest

from tests.formats.wire import answer_of, sse


@pytest.mark.parametrize(
    ("reason", "status", "truncated"),
    [
        ("eos_token", "completed", False),
        ("MAX_TOKENS", "incomplete", True),
        ("guardrail_intervened", "incomplete", False),
        ("content_filter: PROHIBITED_CONTENT", "incomplete", False),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "incomplete", False),
        ("network_error", "failed", False),
    ],
)
def test_a_gateway_may_pass_on_any_models_reason(reason, status, truncated):
    chat = {"choices": [{"finish_reason": reason}]}
    bodies = [("openai-chat", chat), ("openai-chat", sse(chat)), ("anthropic", {"stop_reason": reason})]
    for answer in (answer_of(*body) for body in bodies):
        assert (answer.status, answer.truncated, answer.finish_reason) == (status, truncated, reason)
