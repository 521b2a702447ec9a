"""What a finish reason says of an answer. Gateways pass on their models' own words, so formats share them."""

from traces.formats.errors import fail
from traces.formats.neutral import Answer

LIMITS = frozenset(
    {
        "length",
        "max_output_tokens",
        "max_tokens",
        "model_context_window_exceeded",
        "model_length",
        "token_limit",
    }
)
_ERRORS = frozenset({"error", "network_error"})
_STOPS = LIMITS | {
    # A `refusal` is the provider's classifier stopping the answer, not the model declining in words.
    *("content_filter", "content_filtered", "error_toxic", "guardrail_intervened", "refusal", "sensitive"),
    *("blocklist", "image_safety", "prohibited_content", "recitation", "safety", "spii"),
    *("function_call_filter", "malformed_function_call", "malformed_model_output", "malformed_tool_use"),
    *("abort", "insufficient_system_resource", "repetition", "server_timeout", "timeout"),
    "schema_enforcement_failed",
}


def conclude(answer: Answer) -> None:
    """Give its status to an answer that has reached its end. A reason that is not known here is no fault."""
    reason = (answer.finish_reason or "").partition(":")[0].lower()  # Google adds ": ITS_OWN_REASON".
    answer.truncated = reason in LIMITS
    if reason in _ERRORS:
        fail(answer, "The provider ended the answer with an error.")
    else:
        # A host that blanks the reason (Snowflake) leaves a cut-off answer looking like a whole one.
        answer.status = "incomplete" if reason in _STOPS or answer.finish_reason == "" else "completed"
