"""Adds Warlock's two lines to a project's settings, just before `django.setup()` reads them."""

import atexit
import functools
import importlib.util
import json
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from types import ModuleType
from typing import Any

from . import address, lending

APPS = ("traces", "devtools")
MIDDLEWARE = "devtools.middleware.WarlockMiddleware"
SAID = "WARLOCK_RUN_SAID"

plan: dict[str, Any] = json.loads(os.environ.get("WARLOCK_RUN", "{}"))


def start() -> None:
    if not plan:
        return
    if plan["abi"] in EXTENSION_SUFFIXES and not {plan["home"], *plan["libraries"]}.issubset(sys.path):
        sys.meta_path.append(lending.Lender(plan["home"], plan["libraries"]))
    if "django" in sys.modules:
        _wrap_setup(sys.modules["django"])
    else:
        sys.meta_path.insert(0, _DjangoWatcher())
    atexit.register(_say_if_unused)


class _DjangoWatcher:
    """Finds Django as usual, and wraps its `setup` once it is imported."""

    _is_finding = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "django" or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _wrap_setup(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec


def _wrap_setup(django: Any) -> None:
    setup = django.setup

    @functools.wraps(setup)
    def setup_with_warlock(*args: Any, **kwargs: Any) -> Any:
        atexit.unregister(_say_if_unused)
        from django.apps import apps
        from django.conf import settings

        # A `warlock` command has settings of its own.
        if not (apps.ready or apps.loading or "devtools.cli" in sys.modules):
            obstacle = _obstacle(django, settings)
            _say(f"Warlock is off: {obstacle}" if obstacle else _install(settings))
        return setup(*args, **kwargs)

    django.setup = setup_with_warlock


def _obstacle(django: Any, settings: Any) -> str | None:
    if not settings.DEBUG:
        return "DEBUG is false in this project's settings, so nothing is recorded or served."
    if django.VERSION < (5, 2):
        return f"it needs Django 5.2 or later, and this project has {django.get_version()}."
    for name, own_file in zip(APPS, ("conf_values.py", "mount.py"), strict=True):
        spec = importlib.util.find_spec(name)
        if spec is None:
            return (
                f"{sys.executable} does not have it, and cannot borrow the copy for Python {plan['python']}. "
                "Install django-warlock in the project's environment, by its path or git URL."
            )
        folders = list(spec.submodule_search_locations or ())
        if not any(os.path.exists(os.path.join(folder, own_file)) for folder in folders):
            return f"another package has its name {name!r}: {spec.origin or folders[0]}."
    return None


def _install(settings: Any) -> str:
    installed = {entry.partition(".")[0] for entry in settings.INSTALLED_APPS}
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, *(app for app in APPS if app not in installed)]
    middleware = settings.MIDDLEWARE or []
    if MIDDLEWARE not in middleware:
        settings.MIDDLEWARE = [MIDDLEWARE, *middleware]
    if plan["keys"]:
        elsewhere = {"DATABASE": None} if "DATA_DIR" in plan["keys"] else {}
        settings.WARLOCK = {**getattr(settings, "WARLOCK", {}), **elsewhere, **plan["keys"]}
        if conf := sys.modules.get("traces.conf"):
            conf.forget()
    return address.greeting()


def _say(message: str) -> None:
    """Once: the children of the autoreloader, and workers, inherit what was said."""
    if os.environ.get(SAID) != message:
        os.environ[SAID] = message
        print(message, file=sys.stderr, flush=True)


def _say_if_unused() -> None:
    if os.getpid() == plan["pid"] and address.server_name() is None:  # A server's workers set Django up.
        _say(
            "Warlock recorded nothing in this process, which never called django.setup(). Call it before the "
            "first model call, or record any program with `warlock proxy`."
        )
