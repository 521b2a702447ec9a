"""What a finish reason says of an answer. Gateways pass on their models' own words, so formats share them."""

from traces.formats.errors import fail
from traces.formats.neutral import Answer

LIMITS = frozenset(
    {
        *("length", "max_messages", "max_output_tokens", "max_tokens", "reasoning_deadline_exceeded"),
        *("continuation", "error_limit", "model_context_window_exceeded", "model_length", "token_limit"),
    }
)
_ERRORS = frozenset({"error", "network_error"})
_STOPS = LIMITS | {
    *("content_filter", "content-filter", "sensitive"),  # OpenAI, Vercel's AI SDK, Z.ai
    # Anthropic. A `refusal` is its classifier stopping the answer, not the model declining in words.
    *("refusal", "schema_enforcement_failed", "server_timeout"),
    *("content_filtered", "guardrail_intervened", "malformed_model_output", "malformed_tool_use"),  # Bedrock
    *("error_toxic", "timeout", "user_cancel"),  # Cohere
    *("abort", "aborted", "insufficient_system_resource", "repetition"),  # vLLM, DeepSeek
    # Google
    *("blocklist", "escalation", "language", "model_armor", "prohibited_content", "recitation", "safety"),
    *("image_other", "image_prohibited_content", "image_recitation", "image_safety", "no_image", "spii"),
    *("function_call_filter", "malformed_function_call", "malformed_response", "missing_thought_signature"),
    *("pup_limited_disabled", "too_many_tool_calls", "unexpected_tool_call"),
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
