"""Lends Warlock to a Python that lacks it, as when `warlock` was installed with pipx."""

import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType
from typing import Any


class Lender:
    """The last finder asked. It gives Warlock to anyone, and Warlock's dependencies to Warlock alone.

    So the project keeps its own versions, and its optional imports fail as they always did.
    """

    def __init__(self, home: str, libraries: list[str]) -> None:
        self._home, self._libraries = home, libraries
        own = (os.path.join(home, "traces"), os.path.join(home, "devtools"))
        self._borrowers = tuple(os.path.join(folder, "") for folder in (*own, *libraries))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in ("traces", "devtools"):
            return PathFinder.find_spec(name, [self._home])
        if path is None and self._is_asked_by_warlock():
            return PathFinder.find_spec(name, self._libraries)
        return None

    def find_distributions(self, context: Any) -> Iterable[Any]:
        """Some libraries look up their own version as they are imported."""
        if not context.name or not self._is_asked_by_warlock():
            return ()
        return PathFinder.find_distributions(type(context)(name=context.name, path=self._libraries))

    def _is_asked_by_warlock(self) -> bool:
        frame: FrameType | None = sys._getframe(2)
        while frame and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib")):
            frame = frame.f_back
        return frame is not None and frame.f_code.co_filename.startswith(self._borrowers)
