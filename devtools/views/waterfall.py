"""Rows on a shared time axis. Bars are SVG attributes, since the CSP allows no inline style."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

MIN_BAR_PERCENT = 0.6
MAX_INDENT = 8


class Bar(NamedTuple):
    """`x` and `width` are percentages of the axis."""

    x: float
    width: float
    kind: str
    title: str = ""


@dataclass(frozen=True)
class Axis:
    duration_ms: float

    def bar(self, offset_ms: float, duration_ms: float, kind: str, title: str = "") -> Bar:
        """A bar that is always visible and never leaves the axis."""
        scale = 100 / self.duration_ms if self.duration_ms > 0 else 0
        x = min(max(offset_ms * scale, 0), 100 - MIN_BAR_PERCENT)
        width = min(max(duration_ms * scale, MIN_BAR_PERCENT), 100 - x)
        return Bar(round(x, 2), round(width, 2), kind, title)

    @property
    def middle_ms(self) -> float:
        return self.duration_ms / 2


@dataclass(slots=True)
class Row:
    """`id` becomes the element's id: keep it the same across refreshes, so that an open row stays open."""

    id: str
    name: str
    kind: str
    offset_ms: float
    duration_ms: float | None
    bars: Sequence[Bar]
    depth: int = 0
    status: str = "completed"
    note: str = ""
    badges: Sequence[tuple[str, str]] = ()
    details_url: str = ""
    link: str = ""
    link_label: str = "Open"

    @property
    def indent(self) -> int:
        return min(self.depth, MAX_INDENT)
