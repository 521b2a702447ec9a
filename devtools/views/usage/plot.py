"""Turns figures by interval into SVG paths. A plot is one unit wide for each interval, and 100 high."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_GRID_STEPS = 4
MAX_DOTS = 16  # A longer line has dots at its ends alone.
BAR_GAP = 0.14  # on each side

Values = Sequence[float | None]  # None is an interval with nothing reported


class Series(NamedTuple):
    label: str
    colour: int | str
    values: Values


class Mark(NamedTuple):
    kind: str  # "bar", "line" or "dot"
    colour: int | str
    path: str


@dataclass(frozen=True)
class Plot:
    series: Sequence[Series]
    marks: list[Mark]
    grid: list[tuple[str, str]]  # each line's distance from the top, and its label
    label: Callable[[float | None], str]


@dataclass(frozen=True)
class Scale:
    label: Callable[[float | None], str]
    tick: Callable[[float], str]
    least_top: float = 0
    steps: tuple[float, ...] = (1, 2, 5, 10)

    def grid_values(self, highest: float) -> list[float]:
        """Round values from zero to the first one that is no lower than the data."""
        rough = (max(highest, self.least_top) or 1) / MAX_GRID_STEPS
        magnitude = 10 ** math.floor(math.log10(rough))
        step = next(size * magnitude for size in self.steps if size * magnitude >= rough * (1 - 1e-9))
        return [step * index for index in range(math.ceil(rough * MAX_GRID_STEPS / step - 1e-9) + 1)]


def bars(series: Sequence[Series], scale: Scale) -> Plot:
    """Stacked. A reported zero is a sliver, which tells it from an interval with no figure."""
    columns = list(zip(*(one.values for one in series), strict=True))
    grid = scale.grid_values(max((sum(filter(None, column)) for column in columns), default=0))
    paths = [""] * (len(series) + 1)
    for x, column in enumerate(columns):
        base = 100.0
        for index, value in enumerate(column):
            if value:
                height = 100 * value / grid[-1]
                paths[index] += _rectangle(x, base, height if base < 100 else max(height, 0.7))
                base -= height
        if base == 100 and 0 in column:
            paths[-1] += _rectangle(x, base, 1.5)
    colours = [*(one.colour for one in series), 6]
    marks = [Mark("bar", colour, path) for colour, path in zip(colours, paths, strict=True) if path]
    return Plot(series, marks, _grid(grid, scale), scale.label)


def lines(series: Sequence[Series], scale: Scale) -> Plot:
    """A line breaks at an interval with no figure."""
    grid = scale.grid_values(max((value for one in series for value in one.values if value), default=0))
    marks = []
    for _, colour, values in reversed(series):
        points = {x: f"{x}.5 {100 - 100 * v / grid[-1]:.1f}" for x, v in enumerate(values) if v is not None}
        line = "".join(("L" if x - 1 in points else "M") + point for x, point in points.items())
        dotted = [x for x in points if len(points) <= MAX_DOTS or not {x - 1, x + 1} <= points.keys()]
        dots = "".join(f"M{points[x]}h0" for x in dotted)
        marks += [Mark("line", colour, line), Mark("dot", colour, dots)] if points else []
    return Plot(series, marks, _grid(grid, scale), scale.label)


def _rectangle(x: int, base: float, height: float) -> str:
    return f"M{x + BAR_GAP:.2f} {base:.2f}v{-height:.2f}h{1 - 2 * BAR_GAP:.2f}v{height:.2f}z"


def _grid(values: list[float], scale: Scale) -> list[tuple[str, str]]:
    return [
        (f"{100 - 100 * value / values[-1]:.1f}%", scale.tick(value) if value else "0") for value in values
    ]
