"""Reaches every subclass of a library's base class, whenever it is defined."""

from collections.abc import Callable, Iterator
from typing import Any


def for_each_subclass(base: Any, apply: Callable[[type], object]) -> None:
    """Call `apply` on each subclass, now and as more appear. It must not raise."""
    inherited = vars(base).get("__init_subclass__")

    def init_subclass(cls: Any, /, **options: Any) -> None:
        (inherited.__get__(None, cls) if inherited else super(base, cls).__init_subclass__)(**options)
        apply(cls)

    for cls in dict.fromkeys(_descendants(base)):
        apply(cls)
    base.__init_subclass__ = classmethod(init_subclass)


def _descendants(cls: type) -> Iterator[type]:
    subclasses: list[type] = type.__subclasses__(cls)
    for subclass in subclasses:
        yield subclass
        yield from _descendants(subclass)
