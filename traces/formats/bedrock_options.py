"""Bedrock's guardrails and tiers, which apply to every model's format and are mostly kept outside its body."""

from collections.abc import Mapping

from traces.formats.framing import Events
from traces.formats.neutral import Answer, Prompt

_ACTION = "amazon-bedrock-guardrailAction"


def note_intervention(answer: Answer, events: Events) -> Answer:
    """InvokeModel puts a guardrail's words in the model's place, under an ordinary finish reason or none."""
    items = events.items
    is_guarded = items and (_ACTION in items[0] or _ACTION in items[-1])
    if is_guarded and answer.error is None and any(item.get(_ACTION) == "INTERVENED" for item in items):
        answer.status = "incomplete"
        answer.server_edits.append("A Bedrock guardrail intervened.")
    return answer


def note_options(answer: Answer, prompt: Prompt, headers: Mapping[str, str]) -> None:
    """Add what the request asked for that changes the price."""
    if headers.get("x-amzn-bedrock-performanceconfig-latency") == "optimized":
        answer.service_tier = "optimized"
    elif tier := headers.get("x-amzn-bedrock-service-tier"):
        answer.service_tier = tier
    is_guarded = prompt.parameters.get("guardrailConfig") or headers.get("x-amzn-bedrock-guardrailidentifier")
    # An account may enforce a guardrail that no request names.
    if answer.tokens and (is_guarded or answer.finish_reason == "guardrail_intervened"):
        answer.tokens.billable["guardrails"] = 1
