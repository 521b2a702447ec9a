"""LiteLLM's Anthropic Messages interface, which sends from Rust, where no HTTP hook can see it."""

import time
from types import ModuleType
from typing import Any

from traces.capture.model_calls import ModelCall, Reply
from traces.capture.patching import Hook, Watch, patch
from traces.capture.structure import is_observed
from traces.context import active_span
from traces.snapshot import snapshot, text_of

LIBRARY = "litellm"


def attach(module: ModuleType) -> None:
    patch(LIBRARY, [Hook(module, "anthropic_messages", _request, "stream")])


def _request(
    max_tokens: Any = None, messages: Any = None, model: Any = "", *_: Any, **options: Any
) -> Watch | None:
    if not is_observed(parent := active_span()):
        return None
    provider, _slash, name = (text_of(model) or "").partition("/")
    provider = options.get("custom_llm_provider") or (provider if name else "anthropic")
    call = ModelCall(LIBRARY, parent, name or model, provider)
    call.reply.url = text_of(options.get("api_base"))
    chunks: list[bytes] = []

    def saw(chunk: Any) -> None:
        if isinstance(chunk, bytes) and not call.is_accounted_for:
            chunks.append(chunk)
            if call.first_token_at is None and b"content_block_delta" in chunk:
                call.first_token_at = time.time()

    def ended(response: Any, error: BaseException | None) -> None:
        answer = _figures(response) if isinstance(response, dict) else chunks or None
        call.end(lambda: Reply(url=call.reply.url, anthropic=answer), error)

    return Watch(call.marks, ended, saw)


def _figures(response: dict[str, Any]) -> dict[str, Any]:
    blocks = [block for block in response.get("content") or () if isinstance(block, dict)]
    uses = [block for block in blocks if block.get("type") in ("tool_use", "server_tool_use")]
    tools = [{"type": block["type"], "name": block.get("name")} for block in uses]
    kept = {key: response.get(key) for key in ("id", "type", "role", "model", "stop_reason", "usage")}
    return dict(snapshot(kept | {"content": tools}))
