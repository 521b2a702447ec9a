import pytest
from google.genai.types import FinishReason

from tests.formats.wire import answer_of, sse


@pytest.mark.parametrize(
    ("reason", "status", "truncated"),
    [
        ("eos_token", "completed", False),
        ("MAX_TOKENS", "incomplete", True),
        ("guardrail_intervened", "incomplete", False),
        ("content_filter: PROHIBITED_CONTENT", "incomplete", False),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "incomplete", False),
        ("aborted", "incomplete", False),
        ("ERROR_LIMIT", "incomplete", True),
        ("network_error", "failed", False),
    ],
)
def test_a_gateway_may_pass_on_any_models_reason(reason, status, truncated):
    chat = {"choices": [{"finish_reason": reason}]}
    bodies = [("openai-chat", chat), ("openai-chat", sse(chat)), ("anthropic", {"stop_reason": reason})]
    for answer in (answer_of(*body) for body in bodies):
        assert (answer.status, answer.truncated, answer.finish_reason) == (status, truncated, reason)


def test_geminis_reasons_mean_the_same_through_a_gateway():
    for reason in {reason.value for reason in FinishReason} - {"FINISH_REASON_UNSPECIFIED", "OTHER"}:
        direct = answer_of("gemini", {"candidates": [{"finishReason": reason}]})
        relayed = answer_of("openai-chat", {"choices": [{"finish_reason": reason}]})
        assert (relayed.status, relayed.truncated) == (direct.status, direct.truncated), reason


@pytest.mark.parametrize(
    ("format", "body", "notes"),
    [
        ("anthropic", {"stop_reason": "refusal", "stop_details": {"explanation": "Why"}}, 1),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Why"}]}, 1),
        ("gemini", {"candidates": [{"finishReason": "STOP", "finishMessage": "Why"}]}, 0),
    ],
)
def test_the_providers_explanation_of_a_stop_is_kept(format, body, notes):
    assert answer_of(format, body).server_edits == ["The provider explains the stop: Why"] * notes
