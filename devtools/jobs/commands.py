"""The project's own management commands."""

import functools
import sys
from types import ModuleType
from typing import Any

from django.conf import settings

from devtools import recording
from traces.callsite import is_app_file
from traces.context import current_scope
from traces.safety import guarded

_BUILT_IN = ("django.core.management.commands.", "django.contrib.")
_COMMON_OPTIONS = frozenset(
    [
        "verbosity",
        "settings",
        "pythonpath",
        "traceback",
        "no_color",
        "force_color",
        "skip_checks",
        "stdout",
        "stderr",
    ]
)


@guarded
def _is_the_projects(command: type) -> bool:
    """A project's own `runserver` or `test` is still Django's command."""
    file = getattr(sys.modules.get(command.__module__), "__file__", None)
    built_in = any(base.__module__.startswith(_BUILT_IN) for base in command.__mro__)
    return file is not None and is_app_file(file) and not built_in


def attach(base: ModuleType) -> None:
    execute = base.BaseCommand.execute

    @functools.wraps(execute)
    def recorded(self: object, /, *args: Any, **options: Any) -> Any:
        # A command that a view or a job calls is part of that work.
        if not settings.DEBUG or current_scope.get() or not _is_the_projects(type(self)):
            return execute(self, *args, **options)
        given = {name: value for name, value in options.items() if name not in _COMMON_OPTIONS}
        name = type(self).__module__.rpartition(".")[2]
        with recording.record("command", name, attributes=given | ({"args": args} if args else {})):
            return execute(self, *args, **options)

    base.BaseCommand.execute = recorded
