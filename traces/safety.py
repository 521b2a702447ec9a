"""Keeps Warlock's own faults away from the host app."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

logger = logging.getLogger("warlock")

# What was swallowed, by place. Text only: a traceback would keep the host's frames alive.
faults: dict[str, str] = {}
# Why each hook that failed to attach in this process is off, by the library's name.
broken_hooks: dict[str, str] = {}
_hinted: set[str] = set()
_MAX_HINTS = 1000


def report(place: str, error: BaseException) -> None:
    """Log a fault of Warlock's, once for each place."""
    if place not in faults:
        faults[place] = f"{type(error).__name__}: {error}"
        logger.error("Warlock fault in %s. The app is not affected.", place, exc_info=error)


def hint(message: str) -> None:
    """Tell the developer something that they can fix, once."""
    if message not in _hinted and len(_hinted) < _MAX_HINTS:
        _hinted.add(message)
        logger.warning("%s", message)


class guard:
    """A block whose `Exception` is reported instead of raised. Cancellation still gets through."""

    __slots__ = ("_place",)

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Exception):
            report(self._place, error)
            return True
        return False


def guarded(function: Callable[P, R]) -> Callable[P, R | None]:
    """Make a function report its `Exception` and return None instead."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            report(f"{function.__module__}.{function.__qualname__}", error)
            return None

    return wrapper
