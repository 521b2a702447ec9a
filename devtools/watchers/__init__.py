"""Hooks that copy what the app does onto the current timeline, one a file. They run on the host's thread."""

import importlib

from devtools import jobs
from traces import capture
from traces.safety import broken_hooks, hint

WATCHERS = ("awaits", "sql", "logs", "exceptions", "cache", "mail", "templates", "http_client")

_waiting = [True]


def install() -> None:
    """Attach every watcher, once. Nothing calls this while DEBUG is off, so production is never patched."""
    try:
        if not (_waiting and _waiting.pop()):
            return
    except IndexError:  # Another thread came first.
        return
    capture.install(capture.HTTP_HOOKS)
    capture.install(jobs.HOOKS, jobs.__name__)
    for name in WATCHERS:
        try:
            importlib.import_module(f"{__name__}.{name}").attach()
        except Exception as error:
            broken_hooks[name] = f"{type(error).__name__}: {error}"
            hint(f"Warlock's {name} watcher is off ({broken_hooks[name]}). The app is not affected.")
