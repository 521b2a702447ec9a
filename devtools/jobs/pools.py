"""Work given to a thread pool belongs to whoever submitted it. None of the app's own context is passed on."""

import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from traces.context import current_scope, current_span, last_call_id

_CARRIED: tuple[ContextVar[Any], ...] = (current_scope, current_span, last_call_id)
_SUBMITTERS = {
    "concurrent.futures.thread": ("ThreadPoolExecutor", ["submit"]),
    "multiprocessing.pool": ("ThreadPool", ["apply_async", "_map_async", "imap", "imap_unordered"]),
}


def _run_linked(values: list[object], function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    tokens = [variable.set(value) for variable, value in zip(_CARRIED, values, strict=True)]
    try:
        return function(*args, **kwargs)
    finally:
        for token in tokens:
            token.var.reset(token)


def _link(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(_run_linked, [variable.get() for variable in _CARRIED], function)


def _is_isolated(pool: object) -> bool:
    """Python 3.14's pool of interpreters is a thread pool that pickles its work, which a link would prevent."""
    module = sys.modules.get("concurrent.futures.interpreter")
    return module is not None and isinstance(pool, getattr(module, "InterpreterPoolExecutor", ()))


def _linking(submit: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(submit)
    def linked(pool: object, /, *args: Any, **kwargs: Any) -> Any:
        if (current_scope.get() or current_span.get()) and not _is_isolated(pool):
            if args:
                args = (_link(args[0]), *args[1:])
            elif "func" in kwargs:  # as a `ThreadPool` names it
                kwargs["func"] = _link(kwargs["func"])
        return submit(pool, *args, **kwargs)

    return linked


def attach(module: ModuleType) -> None:
    class_name, methods = _SUBMITTERS[module.__name__]
    pool = getattr(module, class_name)
    for name in methods:
        setattr(pool, name, _linking(getattr(pool, name)))
