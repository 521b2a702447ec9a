"""The `WARLOCK` setting: its defaults, and whether Warlock is on."""

import difflib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from django.conf import settings
from django.core.signals import setting_changed

from traces.conf_values import PARSERS, Network
from traces.destination import Destination

# Only the app's own limits are saved in the store. A `warlock` command is a "tool", or a "reader" if it
# must not write at all.
role: Literal["app", "tool", "reader"] = "app"
# Whether "traces" is in INSTALLED_APPS; its `ready()` says so.
installed = False


@dataclass(frozen=True)
class Config:
    base_dir: Path
    data_dir: Path
    ignore_paths: tuple[str, ...]
    path: str = "/__warlock"
    database: Mapping[str, Any] | None = None
    max_requests: int = 200
    observe_all: bool = True
    record_content: bool = True
    trace_retention_days: float = 14
    max_traces: int = 500
    prices: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    providers: Mapping[str, str] = field(default_factory=dict)
    dashboard_clients: tuple[Network, ...] = ()
    dashboard_hosts: tuple[str, ...] = ()
    otlp_output: Destination | None = None
    editor: str = "vscode"
    editor_paths: Mapping[str, str] = field(default_factory=dict)


def capturing() -> bool:
    """Whether AI calls and runs are recorded at this moment."""
    return installed and settings.DEBUG


def current() -> Config:
    """The settings in force. A wrong value counts as its default, and is among the `problems`."""
    return _read()[0]


def problems() -> list[tuple[str, str]]:
    """Each mistake in the setting, and its fix."""
    return _read()[1]


@functools.cache
def _read() -> tuple[Config, list[tuple[str, str]]]:
    given = getattr(settings, "WARLOCK", {})
    base = base_dir()
    values: dict[str, Any] = {"base_dir": base, "data_dir": base / ".warlock", "ignore_paths": _asset_paths()}
    if not isinstance(given, Mapping):
        return Config(**values), [("WARLOCK is not a dict.", 'Write WARLOCK = {"MAX_REQUESTS": 200}.')]
    found = []
    for key, value in given.items():
        if key not in PARSERS:
            found.append((f"WARLOCK has an unknown key {key!r}.", _suggest(str(key))))
            continue
        try:
            values[key.lower()] = PARSERS[key](value)
        except ValueError as fix:
            found.append((f"WARLOCK[{key!r}] has a wrong value.", str(fix)))
            if key == "RECORD_CONTENT":  # Whoever sets it most likely means "off".
                values["record_content"] = False
    values["data_dir"] = base / values["data_dir"]
    return Config(**values), found


def base_dir() -> Path:
    return Path(os.path.abspath(getattr(settings, "BASE_DIR", None) or "."))


def _asset_paths() -> tuple[str, ...]:
    # Under a script name, Django gives an empty MEDIA_URL as the root of the whole site.
    names = [name for name in ("STATIC_URL", "MEDIA_URL") if getattr(settings._wrapped, name)]
    prefixes = [str(getattr(settings, name)) for name in names]
    return (
        *(f"{prefix}*" for prefix in prefixes if prefix.startswith("/") and prefix != "/"),
        "/favicon.ico",
    )


def _suggest(key: str) -> str:
    close = difflib.get_close_matches(key.strip().upper(), PARSERS, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Remove it. The keys are {', '.join(PARSERS)}."


def forget(**_: Any) -> None:
    """Read the setting again at its next use."""
    _read.cache_clear()


setting_changed.connect(forget)
