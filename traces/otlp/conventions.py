"""Where each convention keeps a fact: GenAI (today's names first), OpenInference, OpenLLMetry, Vercel's AI SDK."""

from typing import Any

from traces.formats.values import as_object, as_text, parsed
from traces.otlp.spans import Attributes
from traces.runs.reported import PLAIN

# The first name that a span has wins. Only what is listed here can reach a run.
_NAMES = {
    "model": "gen_ai.response.model llm.response.model_name ai.response.model llm.model_name embedding.model_name",
    "requested_model": "gen_ai.request.model llm.request.model_name ai.model.id",
    "provider": "gen_ai.provider.name llm.provider gen_ai.system llm.system ai.model.provider",
    "host": "server.address",
    "port": "server.port",
    "base_url": "gen_ai.openai.api_base openai.api_base",
    "response_id": "gen_ai.response.id ai.response.id",
    "finish_reason": "gen_ai.response.finish_reasons gen_ai.response.finish_reason llm.finish_reason "
    "ai.response.finishReason gen_ai.completion.0.finish_reason llm.response.finish_reason llm.response.stop_reason",
    "service_tier": "openai.response.service_tier gen_ai.openai.response.service_tier anthropic.response.service_tier",
    "streamed": "gen_ai.request.stream llm.is_streaming gen_ai.is_streaming",
    "first_token_s": "gen_ai.response.time_to_first_chunk gen_ai.client.operation.time_to_first_chunk",
    "first_token_ms": "ai.response.msToFirstChunk",
    "input": "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt ai.usage.inputTokens "
    "ai.usage.promptTokens ai.usage.tokens",
    "output": "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens llm.token_count.completion "
    "ai.usage.outputTokens ai.usage.completionTokens",
    "total": "gen_ai.usage.total_tokens llm.token_count.total llm.usage.total_tokens ai.usage.totalTokens",
    "cached": "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens "
    "gen_ai.usage.details.cache_read_tokens gen_ai.usage.input_tokens.cached llm.token_count.prompt_details.cache_read "
    "ai.usage.inputTokenDetails.cacheReadTokens ai.usage.cachedInputTokens",
    "cache_write": "gen_ai.usage.cache_creation.input_tokens gen_ai.usage.cache_write.input_tokens "
    "gen_ai.usage.cache_creation_input_tokens gen_ai.usage.details.cache_write_tokens "
    "llm.token_count.prompt_details.cache_write ai.usage.inputTokenDetails.cacheWriteTokens",
    "reasoning": "gen_ai.usage.reasoning.output_tokens gen_ai.usage.reasoning_tokens "
    "gen_ai.usage.details.reasoning_tokens llm.token_count.completion_details.reasoning llm.usage.reasoning_tokens "
    "ai.usage.outputTokenDetails.reasoningTokens ai.usage.reasoningTokens",
    "cache_write_1h_tokens": "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
    "input_audio_tokens": "gen_ai.usage.details.input_audio_tokens llm.token_count.prompt_details.audio",
    "output_audio_tokens": "gen_ai.usage.details.output_audio_tokens llm.token_count.completion_details.audio",
    "cache_audio_read_tokens": "gen_ai.usage.details.cache_audio_read_tokens",
    "compaction": "anthropic.usage.compaction.input_tokens",
    "guardrail": "aws.bedrock.guardrail.id",
    "cost_omits": "warlock.costOmits",
    "cost_assumes": "warlock.costAssumes",
    "usage_partial": "warlock.usagePartial",
    "cost": "gen_ai.usage.cost llm.cost.total",
    "session": "gen_ai.conversation.id session.id traceloop.association.properties.session_id "
    "ai.telemetry.metadata.sessionId",
    "agent": "gen_ai.agent.name agent.name agent_name traceloop.entity.name ai.telemetry.functionId",
    "workflow": "gen_ai.workflow.name traceloop.entity.name",
    "tool": "gen_ai.tool.name tool.name ai.toolCall.name traceloop.entity.name",
    "call_id": "gen_ai.tool.call.id tool.id tool_call.id ai.toolCall.id",
    "error_type": "error.type",
    "http_method": "http.request.method http.method",
    "http_status": "http.response.status_code http.status_code",
    "http_route": "http.route",
    "database": "db.system.name db.system",
    "request_id": "warlock.request.id",
    "status": "warlock.status",
}
_MEANINGS: dict[str, list[tuple[str, int]]] = {}
for _fact, _names in _NAMES.items():
    for _rank, _name in enumerate(_names.split()):
        _MEANINGS.setdefault(_name, []).append((_fact, _rank))

_MODEL_WORDS = "chat completion text_completion generate_content llm embedding embeddings"
_TYPES = {
    **dict.fromkeys(_MODEL_WORDS.split(), "model"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    **dict.fromkeys(("workflow", "invoke_workflow", "chain", "task"), "workflow"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retrieval", "retriever"), "retrieval"),
    **{word: word for word in ("reranker", "guardrail", "evaluator", "prompt", "create_agent")},
}
_KIND_NAMES = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")


def facts_of(attributes: Attributes) -> Attributes:
    """The span's facts by Warlock's words for them. Their types are as the sender chose."""
    found = [
        (rank, fact, attributes[name])
        for name in attributes.keys() & _MEANINGS.keys()
        for fact, rank in _MEANINGS[name]
    ]
    return {
        fact: value for _, fact, value in sorted(found, reverse=True) if value is not None and value != ""
    }


def type_of(attributes: Attributes, facts: Attributes) -> str:
    """The span's type, which is `PLAIN` if it has nothing to do with AI."""
    if operation := as_text(attributes.get("ai.operationId")):
        if ".do" in operation:  # such as ai.streamText.doStream
            return "model"
        return "tool" if operation == "ai.toolCall" else "workflow" if "embed" in operation else "agent"
    for name in _KIND_NAMES:
        if name in attributes and (known := _TYPES.get(as_text(attributes[name]).strip().lower())):
            return known
    if "gen_ai.tool.name" in attributes:
        return "tool"
    if "model" in facts or "requested_model" in facts:
        return "model"
    if "agent" in facts and ("input" in facts or "model_name" in attributes):
        return "agent"
    if "input" in facts or "gen_ai.input.messages" in attributes:
        return "model"
    return "step" if "gen_ai.operation.name" in attributes else PLAIN


def structured(value: Any) -> Any:
    """Most SDKs allow no nested attributes, so those come as JSON text. Any other text is left as it is."""
    return parsed(value) if type(value) is str and value.lstrip()[:1] in ("[", "{") else value


def event_body(attributes: Attributes) -> Attributes:
    """The fields of a message's event. Azure's libraries put them all in one attribute."""
    return attributes | as_object(structured(attributes.get("gen_ai.event.content")))
