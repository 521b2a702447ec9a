"""What LangGraph adds to the LangChain adapter: its own way into a node, and an agent's approvals."""

from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any

from traces.capture.langchain import enter_step
from traces.capture.patching import Hook, Watch, patch
from traces.capture.structure import decide, open_tool
from traces.context import active_span
from traces.decisions import consent

# The tool calls that the next interrupt will ask about, as names and ids.
_asking: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("warlock_langgraph_asking", default=())


def attach(module: ModuleType) -> None:
    if module.__name__.startswith("langgraph"):
        runnable = import_module("langgraph._internal._runnable")
        patch("langgraph", [Hook(runnable, "_set_config_context", enter_step)])
        return
    hooks = [
        Hook(module.HumanInTheLoopMiddleware, "_create_action_and_config", _note_question),
        Hook(module, "interrupt", _ask),
    ]
    patch("langchain", hooks)


def _note_question(middleware: Any, tool_call: dict[str, Any], *_: Any, **__: Any) -> None:
    _asking.set((*_asking.get(), (tool_call["name"], tool_call["id"])))


def _ask(*_: Any, **__: Any) -> Watch | None:
    calls, parent = _asking.get(), active_span()
    _asking.set(())
    if parent is None:
        return None

    def ended(answer: Any, error: BaseException | None) -> None:
        if error is not None:
            for name, call_id in calls if type(error).__name__ == "GraphInterrupt" else ():
                decide(open_tool(name, parent, call_id, None), "requested")
            return
        for (name, call_id), verdict in zip(calls, _verdicts(answer), strict=False):
            if verdict in ("approve", "edit"):
                consent(call_id, "approved")
            elif verdict in ("reject", "respond"):
                decide(open_tool(name, parent, call_id, None), "denied")

    return Watch(ended=ended)


def _verdicts(answer: Any) -> list[object]:
    """The app wrote the answer, and LangChain has yet to check it."""
    decisions = answer.get("decisions", [answer]) if isinstance(answer, dict) else None
    if not isinstance(decisions, list | tuple):
        return []
    return [decision.get("type") if isinstance(decision, dict) else None for decision in decisions]
