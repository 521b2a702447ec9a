"""The OpenAI Agents SDK. Its tracing is not used, since apps switch that off or replace its processors."""

import math
import sys
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from traces import sections
from traces.capture.model_calls import ModelCall, Reply, counted
from traces.capture.patching import Hook, Watch, on_result, patch, patch_subclasses
from traces.capture.structure import decide, is_observed, note_start, open_span, open_tool, origin_of
from traces.context import active_span, current_span
from traces.snapshot import describe
from traces.spans import Span

LIBRARY = "agents"

_LAST_EVENTS = ("response.completed", "response.incomplete")


@dataclass
class _Run:
    """One use of the runner. Its span is the first agent's, and holds each agent that is handed off to."""

    root: Span
    agent: Any
    speaker: Span
    decisions: dict[str, bool] = field(default_factory=dict)  # by call id


_run: ContextVar[_Run | None] = ContextVar("warlock_agents_run", default=None)
# A disabled trace forgets its group.
_groups: WeakKeyDictionary[Any, object] = WeakKeyDictionary()


def attach(module: ModuleType) -> None:
    if "agents.model_settings" not in sys.modules:  # `agents` is also a common name for a Django app.
        return
    loop, tools, turns = (
        sys.modules[f"agents.run_internal.{name}"]
        for name in ("run_loop", "tool_execution", "turn_resolution")
    )
    hooks = [
        Hook(sys.modules["agents.tracing.provider"].DefaultTraceProvider, "create_trace", _note_group),
        Hook(module.AgentRunner, "run", _whole_run),
        Hook(module.AgentRunner, "run_streamed", note_start),
        Hook(module, "start_streaming", _streamed_run),
        Hook(module, "run_single_turn", _turn),
        Hook(loop, "run_single_turn_streamed", lambda streamed_result, bindings, *_, **__: _turn(bindings)),
        Hook(turns, "execute_handoffs", _handoff),
        Hook(tools._FunctionToolBatchExecutor, "_run_single_tool", _tool),
        Hook(sys.modules["agents.tool"], "maybe_invoke_function_tool_failure_error_function", _note_failure),
        Hook(sys.modules["agents.run_context"].RunContextWrapper, "get_approval_status", _approval),
    ]
    patch(LIBRARY, hooks)
    requests = [Hook(None, "get_response", _request), Hook(None, "stream_response", _stream, "stream")]
    patch_subclasses(LIBRARY, sys.modules["agents.models.interface"].Model, requests)


def _note_group(
    provider: Any, name: Any, trace_id: Any = None, group_id: Any = None, *_: Any, **__: Any
) -> Any:
    return group_id and on_result(lambda trace: _groups.__setitem__(trace, group_id))


def _session_id(options: dict[str, Any]) -> object:
    config, trace = options.get("run_config"), sys.modules["agents.tracing"].get_current_trace()
    return (
        getattr(options.get("session"), "session_id", None)
        or options.get("conversation_id")
        or (config.get("group_id") if isinstance(config, dict) else getattr(config, "group_id", None))
        or (trace and _groups.get(trace))
    )


def _begin(agent: Any, state: Any, options: dict[str, Any]) -> _Run | None:
    if not is_observed(parent := active_span()):
        return None
    agent = getattr(state, "_current_agent", None) or agent
    session_id = _session_id(options)
    span = open_span(agent.name, "agent", parent, session_id=session_id, framework="openai-agents")
    return _Run(span, agent, span)


def _end(run: _Run, result: Any, error: BaseException | None) -> None:
    try:
        for item in result.interruptions if error is None else ():
            decide(open_tool(item.name, run.speaker, item.call_id, _origin(item.tool_origin)), "requested")
    finally:
        run.speaker.end(error)
        run.root.end(error)


def _whole_run(runner: Any, starting_agent: Any, input: Any, **options: Any) -> Watch | None:
    if (run := _begin(starting_agent, input, options)) is None:
        return None
    return Watch({_run: run, current_span: run.root}, lambda result, error: _end(run, result, error))


def _streamed_run(*, streamed_result: Any, starting_agent: Any, **options: Any) -> Watch | None:
    if (run := _begin(starting_agent, options.get("run_state"), options)) is None:
        return None

    def ended(_: Any, error: BaseException | None) -> None:
        _end(run, streamed_result, _stream_failure(streamed_result, error))

    return Watch({_run: run, current_span: run.root}, ended)


def _stream_failure(result: Any, error: BaseException | None) -> BaseException | None:
    """The loop of a streamed run may end quietly, and leave it to the reader to raise."""
    exceptions = sys.modules["agents.exceptions"]
    failure: BaseException | None = result._stored_exception or error
    if tripped := result._triggered_input_guardrail_result:
        failure = exceptions.InputGuardrailTripwireTriggered(tripped)
    elif (
        failure is None
        and result.final_output is None
        and result.current_turn > (result.max_turns or math.inf)
    ):
        failure = exceptions.MaxTurnsExceeded(f"Max turns ({result.max_turns}) exceeded")
    return failure or (GeneratorExit() if result._cancel_mode == "immediate" else None)


def _turn(bindings: Any, **_: Any) -> Watch | None:
    if (run := _run.get()) is None:
        return None
    if bindings.public_agent is not run.agent:
        previous, run.agent = run.speaker, bindings.public_agent
        if previous is not run.root:
            previous.end()
        run.speaker = open_span(run.agent.name, "agent", run.root, handoffFrom=previous.name)
    return Watch({current_span: run.speaker})


def _handoff(*, run_handoffs: list[Any], **_: Any) -> Watch | None:
    if (run := _run.get()) is None:
        return None
    call = run_handoffs[0].tool_call
    span = open_tool(call.name, run.speaker, call.call_id, "handoff")
    return Watch({current_span: span}, lambda _, error: span.end(error))


def _origin(origin: Any) -> str | None:
    if origin is None:
        return None
    return f"agent:{origin.agent_name}" if origin.agent_name else origin_of(origin.mcp_server_name)


def _tool_origin(tool: Any) -> str:
    return _origin(getattr(tool, "_tool_origin", None)) or origin_of(None)


def _tool(executor: Any, *, func_tool: Any, tool_call: Any, **_: Any) -> Watch | None:
    if (run := _run.get()) is None:
        return None
    span = open_tool(func_tool.name, run.speaker, tool_call.call_id, _tool_origin(func_tool))

    def ended(result: Any, error: BaseException | None) -> None:
        outcome = result.run_item if type(result).__name__ == "FunctionToolResult" else None
        if outcome is not None and outcome.type == "tool_approval_item":
            decide(span, "requested")
        elif run.decisions.get(tool_call.call_id) and "consent" not in span.attributes:
            decide(span, "approved")
        span.end(error, "failed" if span.error and error is None else None)

    return Watch({current_span: span}, ended)


def _note_failure(*, error: BaseException, **_: Any) -> None:
    """The SDK turns a tool's exception into a result for the model."""
    if (span := active_span()) and span.type == "tool":
        span.error = describe(error)


def _approval(context: Any, tool_name: str, call_id: str, **options: Any) -> Watch | None:
    if (run := _run.get()) is None:
        return None

    def decided(approved: bool | None) -> None:
        if approved is None or run.decisions.get(call_id) is approved:
            return
        run.decisions[call_id] = approved
        span = active_span()
        if span is not None and span.attributes.get("callId") == call_id:
            decide(span, "approved" if approved else "denied")
        elif not approved:
            item = options.get("existing_pending") or options.get("current_invocation")
            decide(open_tool(tool_name, run.speaker, call_id, item and _origin(item.tool_origin)), "denied")

    return on_result(decided)


def _begin_call(
    model: Any,
    system_instructions: Any = None,
    input: Any = None,
    model_settings: Any = None,
    tools: Any = (),
    output_schema: Any = None,
    handoffs: Any = (),
    *_: Any,
    **__: Any,
) -> ModelCall | None:
    if not is_observed(parent := active_span()):
        return None
    for tool in tools:
        if hasattr(tool, "on_invoke_tool"):
            sections.note_tool_origin(tool.name, _tool_origin(tool))
    for handoff in handoffs:
        sections.note_tool_origin(handoff.tool_name, "handoff")
    name = vars(model).get("model")
    call = ModelCall("openai-agents", parent, name if isinstance(name, str) else type(model).__name__)
    if base_url := getattr(vars(model).get("_client"), "base_url", None):
        call.reply.url = str(base_url)
    return call


def _request(*args: Any, **kwargs: Any) -> Watch | None:
    if (call := _begin_call(*args, **kwargs)) is None:
        return None

    def ended(response: Any, error: BaseException | None) -> None:
        call.end(response and (lambda: _reply(call, response, response.response_id)), error)

    return Watch(call.marks, ended)


def _stream(*args: Any, **kwargs: Any) -> Watch | None:
    if (call := _begin_call(*args, **kwargs)) is None:
        return None

    def saw(event: Any) -> None:
        if call.is_accounted_for:
            return
        if event.type in _LAST_EVENTS:
            call.end(lambda: _reply(call, event.response, event.response.id))
        elif call.first_token_at is None and event.type.endswith(".delta"):
            call.first_token_at = time.time()

    return Watch(call.marks, lambda _, error: call.end(None, error), saw)


def _reply(call: ModelCall, response: Any, response_id: str | None) -> Reply:
    names = [item.name for item in response.output if getattr(item, "type", None) == "function_call"]
    reply = Reply(url=call.reply.url, id=response_id, tools=names)
    if usage := response.usage:
        reply.counts = counted(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cached_tokens=getattr(usage.input_tokens_details, "cached_tokens", None),
            cache_write_tokens=getattr(usage.input_tokens_details, "cache_write_tokens", None),
            reasoning_tokens=getattr(usage.output_tokens_details, "reasoning_tokens", None),
        )
    return reply
