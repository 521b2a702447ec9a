"""The OpenAI Agents SDK. Its tracing is not used, since apps switch that off or replace its processors."""

import math
import sys
import time
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from traces import sections
from traces.capture.model_calls import ModelCall, Reply, counted
from traces.capture.openai_agents_tools import Run, current_run, named_origin, tool_hooks, tool_origin
from traces.capture.patching import Hook, Watch, on_result, patch, patch_subclasses
from traces.capture.structure import decide, is_observed, note_start, open_span, open_tool
from traces.context import active_span, current_span

LIBRARY = "agents"

_CLIENT_TOOLS = ("apply_patch", "computer", "custom_tool", "function", "local_shell", "shell")
_LAST_EVENTS = ("response.completed", "response.incomplete")


# A disabled trace forgets its group.
_groups: WeakKeyDictionary[Any, object] = WeakKeyDictionary()


def attach(module: ModuleType) -> None:
    if "agents.model_settings" not in sys.modules:  # `agents` is also a common name for a Django app.
        return
    loop = sys.modules["agents.run_internal.run_loop"]
    hooks = [
        Hook(sys.modules["agents.tracing.provider"].DefaultTraceProvider, "create_trace", _note_group),
        Hook(module.AgentRunner, "run", _whole_run),
        Hook(module.AgentRunner, "run_streamed", note_start),
        Hook(module, "start_streaming", _streamed_run),
        Hook(module, "run_single_turn", _turn),
        Hook(loop, "run_single_turn_streamed", lambda streamed_result, bindings, *_, **__: _turn(bindings)),
        *tool_hooks(),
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


def _begin(agent: Any, state: Any, options: dict[str, Any]) -> Run | None:
    if not is_observed(parent := active_span()):
        return None
    agent = getattr(state, "_current_agent", None) or agent
    session_id = _session_id(options)
    span = open_span(agent.name, "agent", parent, session_id=session_id, framework="openai-agents")
    return Run(span, agent, span)


def _end(run: Run, result: Any, error: BaseException | None) -> None:
    try:
        for item in result.interruptions if error is None else ():
            decide(
                open_tool(item.name, run.speaker, item.call_id, named_origin(item.tool_origin)), "requested"
            )
    finally:
        run.speaker.end(error)
        run.root.end(error)


def _whole_run(runner: Any, starting_agent: Any, input: Any, **options: Any) -> Watch | None:
    if (run := _begin(starting_agent, input, options)) is None:
        return None
    return Watch({current_run: run, current_span: run.root}, lambda result, error: _end(run, result, error))


def _streamed_run(*, streamed_result: Any, starting_agent: Any, **options: Any) -> Watch | None:
    if (run := _begin(starting_agent, options.get("run_state"), options)) is None:
        return None

    def ended(_: Any, error: BaseException | None) -> None:
        _end(run, streamed_result, _stream_failure(streamed_result, error))

    return Watch({current_run: run, current_span: run.root}, ended)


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
    if (run := current_run.get()) is None:
        return None
    if bindings.public_agent is not run.agent:
        previous, run.agent = run.speaker, bindings.public_agent
        if previous is not run.root:
            previous.end()
        run.speaker = open_span(run.agent.name, "agent", run.root, handoffFrom=previous.name)
    return Watch({current_span: run.speaker})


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
            sections.note_tool_origin(tool.name, tool_origin(tool))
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
    reply = Reply(url=call.reply.url, id=response_id, service_tier=getattr(response, "service_tier", None))
    for item in response.output:
        tool = (kind := getattr(item, "type", "")).removesuffix("_call")
        if tool in _CLIENT_TOOLS:
            reply.tools.append(getattr(item, "name", None) or tool)
        elif tool != kind:
            reply.hosted_tools.append(tool)
    if usage := response.usage:
        reply.counts = counted(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cached_tokens=getattr(usage.input_tokens_details, "cached_tokens", None),
            cache_write_tokens=getattr(usage.input_tokens_details, "cache_write_tokens", None),
            reasoning_tokens=getattr(usage.output_tokens_details, "reasoning_tokens", None),
        )
    return reply
