"""The editor in force: the one chosen on the Settings page, else that of the WARLOCK setting."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from traces import conf, editors
from traces.store import limits
from traces.store.batch import transaction

_CHOSEN = "editor"
PARSERS = {"editor": editors.parse, "editor_paths": editors.parse_folders}


class Editor(NamedTuple):
    editor: str
    editor_paths: Mapping[str, str]

    @property
    def label(self) -> str:
        return editors.PRESETS[self.editor].label if self.editor in editors.PRESETS else "editor"

    def local_path(self, path: str) -> str:
        return editors.mapped(path, self.editor_paths)

    def url(self, path: str, line: int) -> str:
        return editors.url(self.editor, self.local_path(path), line)


def chosen(saved: Mapping[str, Any]) -> dict[str, Any]:
    """What was set on the page. It is checked again, since the store may be someone else's."""
    found = {}
    for name, value in saved.get(_CHOSEN, {}).items():
        with suppress(KeyError, ValueError):
            found[name] = PARSERS[name](value)
    return found


def configured() -> Editor:
    return Editor(conf.current().editor, conf.current().editor_paths)


def in_force() -> Editor:
    """Needs a session."""
    return configured()._replace(**chosen(limits.saved_settings()))


def choose(changes: Mapping[str, Any]) -> None:
    """None resets a field."""
    with transaction() as batch:
        merged = chosen(batch.settings) | dict(changes)
        batch.set(_CHOSEN, {name: value for name, value in merged.items() if value is not None})
