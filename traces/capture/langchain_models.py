"""Tells which of LangChain's model runs is sending: `generate` announces them all before it sends any."""

import time
from types import ModuleType
from typing import Any

from traces import sections
from traces.capture.langchain import LIBRARY, mcp_server, steps
from traces.capture.model_calls import ModelCall
from traces.capture.patching import Hook, Watch, patch
from traces.capture.structure import origin_of
from traces.context import framework_call


def attach(module: ModuleType) -> None:
    if module.__name__.endswith("function_calling"):
        hooks = [Hook(module, "_format_tool_to_openai_function", _advertise)]
    elif module.__name__.endswith("llms"):
        hooks = [Hook(module.BaseLLM, name, _complete) for name in ("_generate_helper", "_agenerate_helper")]
    else:
        chat = module.BaseChatModel
        hooks = [Hook(chat, name, _generate) for name in ("_generate_with_cache", "_agenerate_with_cache")]
        hooks.append(Hook(chat, "_convert_cached_generations", _note_cache_hit))
    patch(LIBRARY, hooks)


def _advertise(tool: Any) -> None:
    sections.note_tool_origin(tool.name, origin_of(mcp_server(tool.metadata)))


def _call_of(manager: Any) -> ModelCall | None:
    step = manager and steps.get(manager.run_id)
    return step.call if step else None


def _generate(*_: Any, run_manager: Any = None, **__: Any) -> Watch | None:
    if (call := _call_of(run_manager)) is None:
        return None
    call.is_sending, call.is_accounted_for, call.started_at = True, False, time.time()

    def ended(*_: Any) -> None:
        call.is_sending, call.ended_at = False, time.time()

    return Watch(call.marks, ended)


def _complete(model: Any, prompts: Any, stop: Any, run_managers: list[Any], **_: Any) -> Watch | None:
    """A text-completion model is given all its prompts at once, which makes one call."""
    return _generate(run_manager=run_managers[0]) if run_managers else None


def _note_cache_hit(*_: Any, **__: Any) -> None:
    if call := framework_call.get():
        call.is_accounted_for = True
