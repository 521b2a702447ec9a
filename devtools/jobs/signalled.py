"""A job whose start and end are two signals, sent on the thread that runs it."""

from collections.abc import Hashable
from contextlib import ExitStack

from devtools.recording import Recording
from traces.shapes import Status

_open: dict[Hashable, tuple[Recording, ExitStack]] = {}


def enter(key: Hashable, recording: Recording | None) -> None:
    if recording is not None:
        _open[key] = (recording, stack := ExitStack())
        stack.enter_context(recording.active())


def leave(key: Hashable, error: BaseException | None, outcome: Status | None = None) -> None:
    if entry := _open.pop(key, None):
        recording, stack = entry
        recording.finish(error, outcome)
        stack.close()
