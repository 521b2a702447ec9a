"""Finds the app's own line on the stack."""

import os
import sys
import sysconfig
import threading
import time
from types import FrameType
from typing import Literal, NamedTuple

# Close to the start of the process: a file saved later may differ from the code that is running.
LOADED_AT = time.time()

_WARLOCK = os.path.dirname(os.path.dirname(__file__))
_LIBRARIES = (
    *(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "purelib", "platlib", "scripts")),
    *(os.path.join(_WARLOCK, name, "") for name in ("traces", "devtools")),
)
# Event loops and thread pools: what lies below them on the stack did not ask for the work above.
_RUNNERS = frozenset(
    os.path.join(os.path.dirname(threading.__file__), *name.split("/"))
    for name in (
        *("asyncio/events.py", "asyncio/base_events.py", "asyncio/runners.py"),
        *("threading.py", "concurrent/futures/thread.py"),
    )
)
# Packages that retry a model call by themselves.
_SDKS = frozenset(
    {"aiobotocore", "anthropic", "botocore", "genai", "groq", "litellm", "mistralai", "ollama", "openai"}
)
_TYPED_IN = ("<string>", "<stdin>", "<console>", "<python-input", "<ipython-input")

_Kind = Literal["app", "library", "sdk", "runner"]
_kinds: dict[str, _Kind] = {}


class CallSite(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def _classify(file: str) -> _Kind:
    kind: _Kind = "app"
    if file in _RUNNERS:
        kind = "runner"
    elif file.startswith("<"):
        kind = "app" if file.startswith(_TYPED_IN) else "library"
    elif file.startswith(_LIBRARIES) or not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep)):
        kind = _classify_library(file)
    _kinds[file] = kind
    return kind


def _classify_library(file: str) -> _Kind:
    package = file.rpartition(f"-packages{os.sep}")[2].removeprefix(f"google{os.sep}").partition(os.sep)[0]
    return "sdk" if package in _SDKS else "library"


def is_app_file(file: str) -> bool:
    return (_kinds.get(file) or _classify(file)) == "app"


def site_of(frame: FrameType) -> CallSite:
    return CallSite(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


def locate() -> tuple[CallSite | None, FrameType]:
    """The app's innermost line, and the outermost frame under it of a provider's SDK, else of any library.

    The search stops at the event loop: the line that started the loop did not make this call.
    """
    # This function's own frame must stay out of its variables: that cycle would keep the app's frames alive.
    entry, sdk = sys._getframe(1), None
    frame: FrameType | None = entry
    while frame is not None:
        file = frame.f_code.co_filename
        kind = _kinds.get(file) or _classify(file)
        if kind != "library":
            if kind == "app":
                return site_of(frame), sdk or entry
            if kind == "runner":
                break
            sdk = frame
        entry, frame = frame, frame.f_back
    return None, sdk or entry


def call_site() -> CallSite | None:
    return locate()[0]


def is_in_sdk() -> bool:
    """Whether a provider's SDK stands between the app and the running code."""
    return _kinds.get(locate()[1].f_code.co_filename) == "sdk"
