"""Pydantic AI. It uses neither OpenTelemetry nor a capability, since the app can see and replace both."""

import re
from collections import deque
from importlib import import_module
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from traces import sections
from traces.capture.model_calls import ModelCall, Reply, counted
from traces.capture.patching import Hook, Watch, on_result, patch, patch_subclasses
from traces.capture.structure import decide, is_a, is_observed, note_start, open_span, open_tool, origin_of
from traces.context import active_span, current_span
from traces.spans import Span

LIBRARY = "pydantic_ai"

# Pydantic AI makes up a UUIDv7 for a run that was given no conversation id. That is no session of the app's.
_GENERATED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_given_ids: deque[object] = deque(maxlen=1000)
# The modules that open a step of a run. The caller drives the steps, and its own code runs between them.
_STEPPING = ("_agent_graph", "agent.abstract", "result", "run")

_runs: WeakValueDictionary[str, Span] = WeakValueDictionary()  # by run id

_BILLABLE = ("cache_write_1h_tokens", "input_audio_tokens", "cache_audio_read_tokens", "output_audio_tokens")


def attach(module: ModuleType) -> None:
    agent, graph, manager, execution, models = (
        import_module(f"{LIBRARY}.{name}")
        for name in ("agent", "_agent_graph", "tool_manager", "_tool_execution", "models")
    )
    # `Agent.iter` is left alone: it names an agent after a variable in its caller's frame.
    hooks = [
        Hook(graph, "resolve_conversation", _note_conversation),
        Hook(agent._PreparedAgentRun, "open", _run, "context"),
        Hook(import_module(f"{LIBRARY}.result").StreamedRunResultSync, "__init__", note_start),
        Hook(agent.abstract.AgentRunEvents, "_ensure_started", note_start),
        Hook(manager.ToolManager, "for_run_step", lambda *_, **__: on_result(_note_tools)),
        Hook(manager.ToolManager, "execute_tool_call", _tool),
        Hook(execution._ToolCallProcessor, "_call_tool", _note_denial),
        *(Hook(import_module(f"{LIBRARY}.{name}"), "run_step_scope", _step, "scope") for name in _STEPPING),
    ]
    patch(LIBRARY, hooks)
    requests = [Hook(None, "request", _request), Hook(None, "request_stream", _stream, "context")]
    patch_subclasses(LIBRARY, models.Model, requests)


def _note_conversation(*_: Any, conversation_id: object = None, **__: Any) -> None:
    if conversation_id is not None:
        _given_ids.append(conversation_id)


def _run(prepared: Any) -> Watch | None:
    if not is_observed(parent := active_span()):
        return None
    conversation = prepared.state.conversation_id
    generated = _GENERATED_ID.fullmatch(str(conversation)) and conversation not in _given_ids
    session_id = None if generated else conversation
    span = open_span(prepared.agent_name, "agent", parent, session_id=session_id, framework=LIBRARY)
    _runs[prepared.state.run_id] = span

    def ended(run: Any, error: BaseException | None) -> None:
        try:
            result = run.result if error is None else None
            if result is not None and is_a(result.output, "DeferredToolRequests"):
                for call in result.output.approvals:
                    decide(_open_tool(prepared.graph_deps.tool_manager, call, span), "requested")
            if is_a(error, "RunCancelled") or (error is None and result is None):
                span.end(status="cancelled")
        finally:
            span.end(error)

    return Watch({current_span: span}, ended)


def _step(run_context: Any, *_: Any, **__: Any) -> Watch | None:
    span = run_context and _runs.get(run_context.run_id)
    return Watch({current_span: span}) if span and not span.holds(current_span.get()) else None


def _origin(tool: Any) -> str:
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    toolset = tool.toolset
    while hasattr(toolset, "wrapped"):
        toolset = toolset.wrapped
    if not is_a(toolset, "MCPToolset"):
        return origin_of(None)
    server = getattr(toolset, "server_info", None)
    return origin_of((server and server.name) or toolset.id or "unnamed")


def _note_tools(manager: Any) -> None:
    for name, tool in (manager.tools or {}).items():
        sections.note_tool_origin(name, _origin(tool))


def _open_tool(manager: Any, call: Any, parent: Span) -> Span:
    tool = (manager.tools or {}).get(call.tool_name)
    return open_tool(call.tool_name, parent, call.tool_call_id, tool and _origin(tool))


def _tool(manager: Any, validated: Any, **_: Any) -> Watch | None:
    if (parent := active_span()) is None:
        return None
    approved = validated.ctx.tool_call_approved
    span = _open_tool(manager, validated.call, parent)
    if approved:
        decide(span, "approved")

    def ended(result: Any, error: BaseException | None) -> None:
        if is_a(error, "ApprovalRequired"):
            decide(span, "requested")
        elif is_a(error, "CallDeferred"):
            span.attributes["deferred"] = True
            span.end(status="incomplete")
        else:
            span.end(error)

    return Watch({current_span: span}, ended)


def _note_denial(processor: Any, tool_call: Any, *, tool_call_result: Any = None, **_: Any) -> None:
    if is_a(tool_call_result, "ToolDenied") and (parent := active_span()):
        decide(_open_tool(processor.tool_manager, getattr(tool_call, "call", tool_call), parent), "denied")


def _begin(
    model: Any, messages: Any, model_settings: Any, model_request_parameters: Any, *_: Any, **__: Any
) -> ModelCall | None:
    if not is_observed(parent := active_span()):
        return None
    for part in model_request_parameters.instruction_parts or ():
        label = str(part.id or part.name or "instructions")
        sections.suggest(part.content.strip(), origin="pydantic-ai", label=label)
    return ModelCall(LIBRARY, parent, model.model_name, model.system)


def _request(*args: Any, **kwargs: Any) -> Watch | None:
    if (call := _begin(*args, **kwargs)) is None:
        return None
    return Watch(call.marks, lambda response, error: call.end(response and (lambda: _reply(response)), error))


def _stream(*args: Any, **kwargs: Any) -> Watch | None:
    if (call := _begin(*args, **kwargs)) is None:
        return None

    def ended(stream: Any, error: BaseException | None) -> None:
        if error is None and not stream._finished:
            error = GeneratorExit()
        call.end(stream and (lambda: _reply(stream.get())), error)

    return Watch(call.marks, ended)


def _reply(response: Any) -> Reply:
    usage = response.usage
    return Reply(
        model=response.model_name,
        provider=response.provider_name,
        url=response.provider_url,
        id=response.provider_response_id,
        finish_reason=response.finish_reason,
        tools=[call.tool_name for call in response.tool_calls],
        hosted_tools=[part.tool_name for part in response.parts if part.part_kind == "builtin-tool-call"],
        counts=counted(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cached_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            reasoning_tokens=usage.output_reasoning_tokens,
        ),
        billable={unit: getattr(usage, unit, None) for unit in _BILLABLE},
        service_tier=(response.provider_details or {}).get("service_tier"),
    )
