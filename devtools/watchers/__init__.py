"""Hooks that copy what the app does onto the current timeline, one a file. They run on the host's thread."""

import importlib

from devtools import jobs
from traces import capture
from traces.safety import broken_hooks, hint

WATCHERS = ("origin", "sql", "logs", "exceptions", "cache", "mail", "templates")

_waiting = list(WATCHERS)


def install() -> None:
    """Attach every watcher, once. Nothing calls this while DEBUG is off, so production is never patched."""
    while _waiting:
        try:
            name = _waiting.pop()
        except IndexError:  # another thread took the last one
            return
        capture.install(capture.HTTP_HOOKS)
        capture.install(jobs.HOOKS, jobs.__name__)
        capture.install({"urllib.request": "urllib"}, __name__)
        try:
            importlib.import_module(f"{__name__}.{name}").attach()
        except Exception as error:
            broken_hooks[name] = f"{type(error).__name__}: {error}"
            hint(f"Warlock's {name} watcher is off ({broken_hooks[name]}). The app is not affected.")
