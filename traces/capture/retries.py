"""Attempts made under one stack frame of an SDK are one call.

Few SDKs say on the wire that an attempt is their last. So a failed one is held until that frame sends again,
or returns.
"""

import gc
import sys
from collections.abc import Callable, Hashable
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

from traces.clock import steady
from traces.forks import on_fork

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange

MAX_WAIT_S = 130.0  # SDKs honour a Retry-After of up to two minutes.


class _Held(NamedTuple):
    attempt: "Exchange"
    may_be_retried: Callable[[], bool]
    since: float


held: dict[Hashable, _Held] = {}  # by invocation
on_fork(after_in_child=held.clear)


def invocation_of(frame: FrameType) -> Hashable:
    """Names a frame without keeping it, and so the app's variables, alive."""
    return id(frame), id(frame.f_code)


def watch(invocation: Hashable) -> Callable[[], bool] | None:
    """A way to ask whether a frame of this stack is still running. No other can have its id meanwhile."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and invocation_of(frame) != invocation:
        frame = frame.f_back
    # CPython hands a frame to the garbage collector when its function returns.
    return None if frame is None else lambda: not gc.is_tracked(frame)


def hold(attempt: "Exchange", may_be_retried: Callable[[], bool]) -> None:
    _release(attempt.invocation)
    held[attempt.invocation] = _Held(attempt, may_be_retried, steady())


def take(invocation: Hashable) -> "Exchange | None":
    """The attempt that failed in this invocation. The caller now holds it."""
    entry = held.pop(invocation, None)
    return entry.attempt if entry else None


def release_given_up() -> None:
    now = steady()
    for invocation, entry in list(held.items()):
        if not entry.may_be_retried() or now - entry.since > MAX_WAIT_S:
            _release(invocation)


def release_all() -> None:
    for invocation in list(held):
        _release(invocation)


def _release(invocation: Hashable) -> None:
    if attempt := take(invocation):
        attempt.release()
