"""The tools, hand-offs and approvals of a run of the OpenAI Agents SDK."""

import functools
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from traces.capture.patching import Hook, Watch, on_result
from traces.capture.structure import decide, is_a, open_tool, origin_of
from traces.context import active_span, current_span
from traces.snapshot import describe
from traces.spans import Span

# The SDK's classes that run the tools that are not functions, and the field that holds each one's tool.
_ACTIONS = {
    "ApplyPatchAction": "apply_patch_tool",
    "ComputerAction": "computer_tool",
    "CustomToolAction": "custom_tool",
    "LocalShellAction": "local_shell_tool",
    "ShellAction": "shell_tool",
}


@dataclass
class Run:
    """One use of the runner. Its span is the first agent's, and holds each agent that is handed off to."""

    root: Span
    agent: Any
    speaker: Span
    decisions: dict[str, bool] = field(default_factory=dict)  # by call id


current_run: ContextVar[Run | None] = ContextVar("warlock_agents_run", default=None)


def tool_hooks() -> list[Hook]:
    actions, execution, turns = (
        sys.modules[f"agents.run_internal.{name}"]
        for name in ("tool_actions", "tool_execution", "turn_resolution")
    )
    return [
        Hook(turns, "execute_handoffs", _handoff),
        Hook(execution._FunctionToolBatchExecutor, "_run_single_tool", _function),
        Hook(sys.modules["agents.tool"], "maybe_invoke_function_tool_failure_error_function", _note_failure),
        *(
            Hook(getattr(actions, name), "execute", functools.partial(_action, held))
            for name, held in _ACTIONS.items()
        ),
        Hook(actions, "format_shell_error", _note_failure),
        Hook(sys.modules["agents.run_context"].RunContextWrapper, "get_approval_status", _approval),
    ]


def _handoff(*, run_handoffs: list[Any], **_: Any) -> Watch | None:
    if (run := current_run.get()) is None:
        return None
    call = run_handoffs[0].tool_call
    span = open_tool(call.name, run.speaker, call.call_id, "handoff")
    return Watch({current_span: span}, lambda _, error: span.end(error))


def named_origin(origin: Any) -> str | None:
    if origin is None:
        return None
    return f"agent:{origin.agent_name}" if origin.agent_name else origin_of(origin.mcp_server_name)


def tool_origin(tool: Any) -> str:
    return named_origin(getattr(tool, "_tool_origin", None)) or origin_of(None)


def _function(executor: Any, *, func_tool: Any, tool_call: Any, **_: Any) -> Watch | None:
    return _time(func_tool, tool_call.call_id)


def _action(held: str, cls: type, *, call: Any = None, action: Any = None, **_: Any) -> Watch | None:
    request = call or action
    asked = request.tool_call
    call_id = asked.get("call_id") if isinstance(asked, dict) else asked.call_id
    return _time(getattr(request, held), call_id or "")


def _time(tool: Any, call_id: str) -> Watch | None:
    if (run := current_run.get()) is None:
        return None
    name = getattr(tool, "trace_name", tool.name)  # A computer tool's own name is not the one on the wire.
    span = open_tool(name, run.speaker, call_id, tool_origin(tool))

    def ended(result: Any, error: BaseException | None) -> None:
        if is_a(result.run_item if is_a(result, "FunctionToolResult") else result, "ToolApprovalItem"):
            decide(span, "requested")
        elif run.decisions.get(call_id) and "consent" not in span.attributes:
            decide(span, "approved")
        span.end(error, "failed" if span.error and error is None else None)

    return Watch({current_span: span}, ended)


def _note_failure(error: BaseException, **_: Any) -> None:
    """The SDK turns a tool's exception into a result for the model."""
    if (span := active_span()) and span.type == "tool":
        span.error = describe(error)


def _approval(context: Any, tool_name: str, call_id: str, **options: Any) -> Watch | None:
    if (run := current_run.get()) is None:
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
            decide(
                open_tool(tool_name, run.speaker, call_id, item and named_origin(item.tool_origin)), "denied"
            )

    return on_result(decided)
