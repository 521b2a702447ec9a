"""Hooks into other libraries. Each attaches when the app imports its library, and never imports it itself."""

import functools
import importlib
from types import ModuleType

from traces import awaited
from traces.safety import broken_hooks, hint

# The module to wait for, and the module here whose `attach(module)` hooks it.
HTTP_HOOKS = {
    "aiohttp": "aiohttp",
    "botocore.httpsession": "urllib3",
    "dspy._vendor.lm15.transports": "lm15",
    "httpx": "httpx",
    "httpx2": "httpx",
    "requests.adapters": "urllib3",
}
OTHER_HOOKS = {
    "agents.run": "openai_agents",
    "langchain.agents.middleware.human_in_the_loop": "langgraph",
    "langchain_core.callbacks.manager": "langchain",
    "langchain_core.language_models.chat_models": "langchain_models",
    "langchain_core.language_models.llms": "langchain_models",
    "langchain_core.runnables.config": "langchain",
    "langchain_core.utils.function_calling": "langchain_models",
    "langgraph.pregel": "langgraph",
    "litellm.messages.dispatch": "litellm",
    "pydantic_ai": "pydantic_ai",
    "uvicorn.server": "uvicorn",
}


def install(hooks: dict[str, str] | None = None, package: str = __name__) -> None:
    """Register hooks: by default, all of them. They stay idle while DEBUG is off."""
    from wrapt import register_post_import_hook

    for target, name in (hooks or HTTP_HOOKS | OTHER_HOOKS).items():
        if target not in awaited.modules:
            awaited.modules.add(target)
            register_post_import_hook(functools.partial(_attach, f"{package}.{name}"), target)


def _attach(name: str, module: ModuleType) -> None:
    try:
        importlib.import_module(name).attach(module)
    except Exception as error:  # It would otherwise break the host's import.
        library = module.__name__.partition(".")[0]
        broken_hooks[library] = f"{type(error).__name__}: {error}"
        hint(f"Warlock's hook for {library} is off ({broken_hooks[library]}). The app is not affected.")
