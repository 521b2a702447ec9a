"""Reads changes to the settings, as people type them, and applies them all or not at all."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from devtools.source import editor
from devtools.views.params import BOOLEANS
from devtools.views.settings.state import NAMES
from traces import conf_values
from traces.store import erasure, limits, retention
from traces.store.connection import session

_GROUPED = re.compile(r"[1-9]\d{0,2}([,_\s]\d{3})+")
_FORBIDDEN = 'The app\'s settings have WARLOCK["RECORD_CONTENT"] = False, which cannot be overridden here.'


class WrongValues(ValueError):
    def __init__(self, fixes: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {fix}" for name, fix in fixes.items()))
        self.fixes = fixes  # by the setting's name


def _number(value: Any) -> Any:
    """Text that is no number stays text, for the setting's own parser to refuse."""
    if isinstance(value, str):
        value = re.sub(r"\D", "", value) if _GROUPED.fullmatch(value) else value
        value = float(value) if re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)", value) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word != "off" and word not in BOOLEANS:
        raise ValueError("Use true or false.")
    return BOOLEANS.get(word, False)


def _recording(value: Any) -> bool | None:
    """The page can only turn it off. Turning it on goes back to the app's setting."""
    if not switch(value):
        return False
    with session():
        if not limits.of_app(limits.saved_settings()).record_content:
            raise ValueError(_FORBIDDEN)
    return None


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "record_content": _recording,
    "max_requests": lambda value: conf_values.count(_number(value)),
    "max_traces": lambda value: conf_values.count(_number(value)),
    "trace_retention_days": lambda value: conf_values.days(_number(value)),
    **editor.PARSERS,
}


def apply(given: Mapping[str, Any], *, quoted: bool) -> None:
    """None or a blank resets a setting. Turning recording off deletes content, and what is `quoted` if asked."""
    changes = _parse(given)
    if chosen := {name: changes.pop(name) for name in editor.PARSERS if name in changes}:
        erasure.patiently(lambda: editor.choose(chosen))
    if changes.get("record_content") is False:
        retention.delete_content(quoted=quoted, overrides=changes)
    elif changes:
        retention.override_limits(**changes)


def _parse(given: Mapping[str, Any]) -> dict[str, Any]:
    changes, fixes = {}, {}
    for public, value in given.items():
        value = value.strip() if isinstance(value, str) else value
        if public not in NAMES:
            fixes[public[:40]] = f"There is no such setting. Use {', '.join(NAMES)}."
            continue
        try:
            changes[NAMES[public]] = None if value in (None, "") else _PARSERS[NAMES[public]](value)
        except ValueError as fix:
            fixes[public] = str(fix)
    if fixes:
        raise WrongValues(fixes)
    return changes
