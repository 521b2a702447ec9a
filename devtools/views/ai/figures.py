"""The figures of a run or span, arranged for display."""

from collections.abc import Iterable, Mapping
from typing import Any

from devtools.views.ai.spans import Span, outcome, waits_ms
from devtools.views.filters import duration

SHOWN_APART = ("compactions", "callSite")
# Each part of the cost: its label, and the series that colours it.
COST_PARTS = {
    "input": ("Fresh input", 3),
    "cachedInput": ("Cache read", 2),
    "cachedOutput": ("Cache write", 4),
    "output": ("Output", 1),
    "reasoning": ("Reasoning", 5),
    "hostedTools": ("Hosted tools", 6),
}


def cost_split(priced: Span) -> list[dict[str, Any]]:
    """The parts of a cost, each placed on a stacked bar in percent."""
    dollars = priced.get("usage", {}).get("cost", {})
    total, x, parts = sum(dollars.values()), 0.0, []
    for key, (label, series) in COST_PARTS.items():
        if total and dollars.get(key):
            width = 100 * dollars[key] / total
            parts.append(
                {
                    "label": label,
                    "series": series,
                    "cost": dollars[key],
                    "x": f"{x:.2f}",
                    "width": f"{width:.2f}",
                }
            )
            x += width
    return parts


def compactions(attributes: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The app's own decisions. `traces.collect` takes any attributes, so the shape is checked."""
    lists = (of_one.get("compactions") for of_one in attributes)
    return [
        _decision(item)
        for items in lists
        if isinstance(items, list)
        for item in items
        if isinstance(item, dict)
    ]


def _decision(given: dict[str, Any]) -> dict[str, Any]:
    replaced = given.get("replaced")
    return {**given, "replaced": "–".join(map(str, replaced)) if isinstance(replaced, list) else replaced}


def of_span(span: Span, collected: bool) -> dict[str, Any]:
    """What an opened waterfall row shows."""
    attempts = span.get("attempts", [])
    attributes = {name: value for name, value in span["attributes"].items() if name not in SHOWN_APART}
    if isinstance(first_token_ms := attributes.get("timeToFirstToken"), int | float):
        attributes["timeToFirstToken"] = duration(first_token_ms)
    return {
        "span": span,
        "attributes": attributes,
        "local": not (collected or attributes.get("reported")),
        "split": cost_split(span),
        "attempts": [
            {**attempt, "outcome": outcome(attempt), "wait": wait}
            for attempt, wait in zip(attempts, [*waits_ms(attempts), None], strict=False)
        ],
    }
