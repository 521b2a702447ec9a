"""The modules that hooks wait for. One that a library has renamed would be waited for in silence."""

import functools
import re
import sys
from importlib.machinery import PathFinder

from traces.callsite import is_app_file

modules: set[str] = set()

# Before these versions, a library had neither the module nor the feature that its hook is for.
_SINCE = {"django": (6, 0), "dspy": (3, 4), "langchain": (1, 0), "litellm": (1, 115)}


def missing() -> dict[str, str]:
    """Why a hook will never attach, by the name of each library that the app has imported. It imports nothing."""
    reasons = {}
    for name in sorted(modules.copy()):
        library = name.partition(".")[0]
        if name not in sys.modules and _is_gone(
            name, tuple(getattr(sys.modules.get(library), "__path__", ()))
        ):
            reasons[library] = f"This version of {library} has no module {name}."
    return reasons


@functools.cache
def _is_gone(name: str, folders: tuple[str, ...]) -> bool:
    library, *steps = name.split(".")
    if not folders or is_app_file(folders[0]):  # One of the app's own packages may have a library's name.
        return False
    for step in steps:
        if (spec := PathFinder.find_spec(step, folders)) is None:
            return not _predates(library)
        folders = tuple(spec.submodule_search_locations or ())
    return False


def _predates(library: str) -> bool:
    from importlib.metadata import distributions

    installed = next(iter(distributions(name=library)), None) if library in _SINCE else None
    return installed is not None and tuple(map(int, re.findall(r"\d+", installed.version))) < _SINCE[library]
