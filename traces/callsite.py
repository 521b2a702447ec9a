"""Finds the app's own line on the stack."""

import asyncio
import os
import sys
import sysconfig
from types import FrameType
from typing import Literal, NamedTuple

_WARLOCK = os.path.dirname(os.path.dirname(__file__))
_LIBRARIES = (
    *(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "purelib", "platlib", "scripts")),
    *(os.path.join(_WARLOCK, name, "") for name in ("traces", "devtools")),
)
_EVENT_LOOP = tuple(
    os.path.join(os.path.dirname(asyncio.__file__), name)
    for name in ("events.py", "base_events.py", "runners.py")
)
_TYPED_IN = ("<string>", "<stdin>", "<console>", "<python-input", "<ipython-input")

_Kind = Literal["app", "library", "loop"]
_kinds: dict[str, _Kind] = {}


class CallSite(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def _classify(file: str) -> _Kind:
    kind: _Kind = "app"
    if file in _EVENT_LOOP:
        kind = "loop"
    elif file.startswith("<"):
        kind = "app" if file.startswith(_TYPED_IN) else "library"
    elif file.startswith(_LIBRARIES) or not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep)):
        kind = "library"
    _kinds[file] = kind
    return kind


def is_app_file(file: str) -> bool:
    return (_kinds.get(file) or _classify(file)) == "app"


def locate() -> tuple[CallSite | None, FrameType]:
    """The app's innermost line, and the library frame that it called.

    The search stops at the event loop: the line that started the loop did not make this call.
    """
    entry = sys._getframe()
    frame = entry.f_back
    while frame is not None:
        code = frame.f_code
        kind = _kinds.get(code.co_filename) or _classify(code.co_filename)
        if kind == "app":
            return CallSite(code.co_filename, frame.f_lineno, code.co_name), entry
        if kind == "loop":
            break
        entry, frame = frame, frame.f_back
    return None, entry


def call_site() -> CallSite | None:
    return locate()[0]
