"""LangChain's and LangGraph's runs, as spans.

The callback managers are watched, rather than given a handler that the app could see, copy or pickle.
"""

import functools
import time
import weakref
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from traces.capture.model_calls import ModelCall, Reply
from traces.capture.patching import Hook, Watch, on_result, patch
from traces.capture.structure import decide, is_a, is_observed, open_span, open_tool, origin_of
from traces.context import active_span, current_span, framework_call
from traces.snapshot import text_of
from traces.spans import Span

LIBRARY = "langchain_core"

_SESSION_KEYS = ("thread_id", "session_id", "conversation_id")
_UNNAMED_GRAPH = "LangGraph"
# The nodes of a prebuilt agent say nothing that the calls and tools inside them don't.
_LOOP_NODES = frozenset({"agent", "model", "tools", "call_model"})
_MIDDLEWARE_NODES = (".before_agent", ".before_model", ".after_model", ".after_agent")


@dataclass
class _Step:
    """One of LangChain's runs. Most are plumbing, and have no span of their own."""

    holder: Span | None  # where its children go
    span: Span | None = None
    call: ModelCall | None = None
    is_node: bool = False
    abandon: "weakref.finalize[..., Any] | None" = None


steps: dict[object, _Step] = {}  # by run id
_own_spans: "weakref.WeakSet[Span]" = weakref.WeakSet()
# An async model sends from a task of its own, so `last_call_id` never reaches the code that runs its tools.
_last_call: ContextVar[ModelCall | None] = ContextVar("warlock_langchain_call", default=None)


def attach(module: ModuleType) -> None:
    if module.__name__.endswith("config"):
        patch(LIBRARY, [Hook(module, "_set_config_context", enter_step)])
        return
    starts = {
        "on_chain_start": _chain,
        "on_tool_start": _tool,
        "on_retriever_start": _retriever,
        "on_chat_model_start": _model,
        "on_llm_start": _model,
    }
    hooks: list[Hook] = []
    for prefix in ("", "Async"):
        manager = getattr(module, f"{prefix}CallbackManager")
        hooks += [Hook(manager, name, functools.partial(_start, begin)) for name, begin in starts.items()]
        for kind in ("Chain", "Tool", "Retriever", "LLM"):
            run = getattr(module, f"{prefix}CallbackManagerFor{kind}Run")
            hooks += [
                Hook(run, f"on_{kind.lower()}_end", _succeed),
                Hook(run, f"on_{kind.lower()}_error", _fail),
            ]
        hooks += [Hook(run, name, _note_output) for name in ("on_llm_new_token", "on_stream_event")]
    patch(LIBRARY, hooks)


def _start(
    begin: Callable[..., _Step], callbacks: Any, serialized: Any = None, *_: Any, **options: Any
) -> Watch:
    def started(result: Any) -> None:
        managers = result if isinstance(result, list) else [result]
        above = steps.get(callbacks.parent_run_id)
        if not is_observed(parent := _parent(above)):
            return
        name = options.get("name") or (serialized or {}).get("name") or ""
        for manager in managers:
            _end(manager.run_id, None, GeneratorExit())  # The app may reuse a run id.
            step = steps[manager.run_id] = begin(manager, name, parent, above, options)
            if step.span:
                _own_spans.add(step.span)
            # LangChain reports no end for some runs that are cancelled or never started.
            step.abandon = weakref.finalize(manager, _end, manager.run_id, None, GeneratorExit())
            if step.call and len(managers) == 1:
                framework_call.set(step.call)  # It lapses with the first chunk, before the caller runs again.
            elif step.call:
                step.call.is_sending, step.call.is_accounted_for = False, True  # until its turn comes

    return on_result(started)


def _parent(above: _Step | None) -> Span | None:
    """LangChain knows best, unless the app or another framework has opened a span since."""
    active = active_span()
    if above is None or above.holder is None:
        return active
    return active if above.holder.holds(active) and active not in _own_spans else above.holder


def enter_step(config: Mapping[str, Any], *_: Any, **__: Any) -> None:
    """LangChain calls this in a copy of the context, just before it runs the app's code there."""
    step = steps.get(getattr(config.get("callbacks"), "parent_run_id", None))
    if step is None or (holder := _parent(step)) is None:
        return
    current_span.set(holder)
    if step.span and step.span.session_id is None:
        step.span.session_id = _session_id(config.get("configurable"))


def _session_id(values: Mapping[str, Any] | None) -> str | None:
    return next(
        (text_of(values[key]) for key in _SESSION_KEYS if values and values.get(key) is not None), None
    )


def _open(name: str | None, type: str, parent: Span | None, manager: Any, optional: bool = True) -> _Step:
    session_id = _session_id(manager.metadata)
    framework = None if parent is not None and parent in _own_spans else "langchain"
    span = open_span(name, type, parent, session_id=session_id, optional=optional, framework=framework)
    return _Step(span, span)


def _brings_session(manager: Any, parent: Span | None) -> bool:
    return not (parent and parent.session_id) and _session_id(manager.metadata) is not None


def _chain(manager: Any, name: str, parent: Span | None, above: _Step | None, options: Any) -> _Step:
    if above and above.holder and any(tag.startswith("graph:step:") for tag in manager.tags):
        return _node(manager, name, parent, above.holder)
    plumbing = not name or name.startswith("Runnable")
    if above is None:
        if plumbing and parent is not None and not _brings_session(manager, parent):
            return _Step(parent)
        return _open(None if plumbing or name == _UNNAMED_GRAPH else name, "workflow", parent, manager)
    repeats_node = above.is_node and parent is not None and name in (parent.name, _UNNAMED_GRAPH)
    if plumbing or repeats_node or name in _LOOP_NODES:
        return _Step(parent, is_node=above.is_node)
    return _open(name, "workflow", parent, manager)


def _node(manager: Any, name: str, parent: Span | None, graph: Span) -> _Step:
    if name in _LOOP_NODES and graph in _own_spans and graph.type == "workflow":
        graph.type = "agent"
    if name in _LOOP_NODES or name.endswith(_MIDDLEWARE_NODES) or "langsmith:hidden" in manager.tags:
        return _Step(parent)
    step = _open(name, "workflow", parent, manager, optional=False)
    step.is_node = True
    return step


def mcp_server(metadata: Mapping[str, Any] | None) -> str | None:
    mcp = (metadata or {}).get("mcp")
    return (mcp.get("server") or {}).get("name", "unnamed") if isinstance(mcp, dict) else None


def _tool(manager: Any, name: str, parent: Span | None, above: _Step | None, options: Any) -> _Step:
    span = open_tool(name, parent, options.get("tool_call_id"), origin_of(mcp_server(manager.metadata)))
    if parent is None and (call := _last_call.get()):
        span.after_call_id = call.span_id
    return _Step(span, span)


def _retriever(manager: Any, name: str, parent: Span | None, above: _Step | None, options: Any) -> _Step:
    return _open(name, "retriever", parent, manager, optional=parent is None)


def _model(manager: Any, name: str, parent: Span | None, above: _Step | None, options: Any) -> _Step:
    step = _open(None, "agent", parent, manager) if _brings_session(manager, parent) else _Step(parent)
    metadata = manager.metadata
    step.call = ModelCall(
        "langchain", step.holder, metadata.get("ls_model_name"), metadata.get("ls_provider")
    )
    _last_call.set(step.call)
    return step


def _note_output(manager: Any, *_: Any, **__: Any) -> None:
    if (step := steps.get(manager.run_id)) and step.call and step.call.first_token_at is None:
        step.call.first_token_at, step.call.is_sending = time.time(), False


def _succeed(manager: Any, result: Any = None, *_: Any, **options: Any) -> None:
    _end(manager.run_id, options.get("output", options.get("response", result)), None)


def _fail(manager: Any, error: BaseException, *_: Any, response: Any = None, **__: Any) -> None:
    _end(manager.run_id, response, error)


def _end(run_id: object, result: Any, error: BaseException | None) -> None:
    if (step := steps.pop(run_id, None)) is None:
        return
    if step.abandon:
        step.abandon.detach()
    try:
        if step.call:
            step.call.end(result and (lambda: _reply(result)), error)
    finally:
        if step.span:
            _end_span(step.span, result, error)


def _end_span(span: Span, result: Any, error: BaseException | None) -> None:
    if is_a(error, "GraphInterrupt") and span.type == "tool":
        decide(span, "requested")
    elif is_a(error, "GraphInterrupt"):
        span.attributes["interrupted"] = True
        span.end(status="incomplete")
    elif is_a(error, "GraphBubbleUp"):  # LangGraph steers with exceptions.
        span.end()
    elif span.type == "tool" and type(result).__name__ == "ToolMessage" and result.status == "error":
        span.error = ("ToolError", "The tool's result is marked as an error.")
        span.end(status="failed")
    else:
        span.end(error)


def _reply(result: Any) -> Reply:
    generation = next((choices[0] for choices in result.generations if choices), None)
    message = getattr(generation, "message", None)
    details = {
        **(result.llm_output or {}),
        **(getattr(generation, "generation_info", None) or {}),
        **getattr(message, "response_metadata", {}),
    }
    usage, legacy = getattr(message, "usage_metadata", None) or {}, details.get("token_usage") or {}
    inputs, outputs = usage.get("input_token_details") or {}, usage.get("output_token_details") or {}
    blocks, tier = getattr(message, "content_blocks", ()), details.get("service_tier")
    # OpenAI's integration puts the tier before a detail's name. Anthropic's moves cache writes to their lifetimes.
    prefix = f"{tier}_" if tier in ("priority", "flex") and tier in inputs else ""
    hourly = inputs.get("ephemeral_1h_input_tokens")
    written = (hourly or 0) + (inputs.get("ephemeral_5m_input_tokens") or 0)
    return Reply(
        model=details.get("model_name") or details.get("model"),
        id=details.get("id"),
        finish_reason=details.get("finish_reason") or details.get("stop_reason"),
        tools=[call["name"] for call in getattr(message, "tool_calls", ())],
        hosted_tools=[block["name"] for block in blocks if block.get("type") == "server_tool_call"],
        counts={
            "input": usage["input_tokens"] if usage else legacy.get("prompt_tokens"),
            "output": usage["output_tokens"] if usage else legacy.get("completion_tokens"),
            "cached_tokens": inputs.get(f"{prefix}cache_read"),
            "cache_write_tokens": written or inputs.get(f"{prefix}cache_creation"),
            "reasoning_tokens": outputs.get(f"{prefix}reasoning"),
        },
        billable={
            "cache_write_1h_tokens": hourly,
            "input_audio_tokens": inputs.get("audio"),
            "output_audio_tokens": outputs.get("audio"),
        },
        service_tier=tier,
    )
