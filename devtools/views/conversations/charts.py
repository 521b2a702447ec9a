"""The geometry of a call's token bars and of a conversation's growth chart."""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby

from traces.transcript.provenance import UNLABELLED
from traces.transcript.showing import Json

MAX_NAMED_SECTIONS = 5
MIN_COLUMNS = 4
BAR_WIDTH = 0.8
MAX_SPACED_COLUMNS = 60

_NAMES = {UNLABELLED: "System prompt, unlabelled"}
_SHARES = {
    "tools": ("Tool schemas", 4),
    "history": ("History", 3),
    "tool-results": ("Tool results", 2),
    "unmeasured": ("Files and what the provider adds", 6),
}
_SPLIT = {
    "fresh": ("Fresh input", 3),
    "cached": ("Cache read", 2),
    "cacheWrite": ("Cache write", 4),
    "output": ("Output", 1),
    "hostedTools": ("Hosted tools", 6),
}


def prompt_bar(tokens: Json) -> list[Json]:
    """The estimated shares. Sections are shades of one colour, and the last shade takes all that remain."""
    sections = [share for share in tokens["estimates"] if share["kind"] == "section"]
    if len(sections) > MAX_NAMED_SECTIONS:
        rest = sections[MAX_NAMED_SECTIONS - 1 :]
        sums = {key: sum(share[key] for share in rest) for key in ("share", "tokens") if key in rest[0]}
        sections[MAX_NAMED_SECTIONS - 1 :] = [sums | {"name": f"{len(rest)} more sections"}]
    parts = [
        share | {"label": _NAMES.get(share["name"], share["name"]), "series": 1, "shade": shade}
        for shade, share in enumerate(sections)
    ]
    parts += [
        _labelled(share, _SHARES[kind]) for share in tokens["estimates"] if (kind := share["kind"]) in _SHARES
    ]
    return _stacked(parts, [part["share"] for part in parts])


def split_bar(tokens: Json) -> list[Json]:
    parts = [_labelled(figures, _SPLIT[kind]) for kind, figures in tokens["split"].items()]
    return _stacked(parts, [part.get("tokens", 0) for part in parts])


def _labelled(part: Json, look: tuple[str, int]) -> Json:
    return part | {"label": look[0], "series": look[1]}


def _stacked(parts: list[Json], sizes: Sequence[float]) -> list[Json]:
    scale = 100 / (sum(sizes) or 1)
    return [
        part | {"x": f"{(end - size) * scale:.2f}", "width": f"{size * scale:.2f}"}
        for part, size, end in zip(parts, sizes, accumulate(sizes), strict=True)
    ]


def growth_chart(points: list[Json]) -> Json | None:
    """A column for each call, as three paths drawn over each other. None if there is nothing to compare."""
    sized = [point for point in points if "prompt" in point]
    top = max((point["prompt"] + point.get("output", 0) for point in sized), default=0)
    if len(sized) < 2 or top <= 0:
        return None
    layers = {
        1: [point.get("prompt", 0) + point.get("output", 0) for point in points],
        3: [point.get("prompt", 0) for point in points],
        2: [point.get("cached", 0) for point in points],
    }
    paths = {
        series: _columns([math.ceil(100 * size / top) for size in sizes]) for series, sizes in layers.items()
    }
    return {
        "columns": max(len(points), MIN_COLUMNS),
        "paths": paths.items(),
        "first": sized[0]["prompt"],
        "last": sized[-1]["prompt"],
        "peak": max(point["prompt"] for point in sized),
    }


def _columns(heights: list[int]) -> str:
    """Many columns touch, so those of one height are drawn as one."""
    if len(heights) <= MAX_SPACED_COLUMNS:
        return "".join(f"M{x} 100v{-height}h{BAR_WIDTH}V100z" for x, height in enumerate(heights))
    steps = (f"V{100 - height}h{len(list(same))}" for height, same in groupby(heights))
    return f"M0 100{''.join(steps)}V100z"
