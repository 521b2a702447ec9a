"""The only ways in which recorded text reaches the terminal."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import click

from devtools.cli.terminal import one_line, visible
from devtools.views import filters

_TOKENS = {"cachedTokens": "cache read", "cacheWriteTokens": "cache write", "reasoningTokens": "reasoning"}


def line(*facts: object, indent: int = 0, **style: Any) -> str:
    """The facts that are known, on one line."""
    text = " · ".join(one_line(str(fact)) for fact in facts if fact not in (None, False, ""))
    return "  " * indent + (click.style(text, **style) if style else text)


def block(value: object, indent: int) -> list[str]:
    """Text as written, behind a bar, so that it cannot pass for one of the transcript's own lines."""
    text = as_text(value)
    return [f"{'  ' * indent}│ {row}" for row in visible(text).split("\n")] if text else []


def as_text(value: object, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(iso: str | None) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S}" if iso else filters.UNREPORTED


def cost(priced: Mapping[str, Any]) -> str:
    return filters.cost(priced) + (" (partial)" if priced.get("costPartial") and "cost" in priced else "")


def usage(priced: Mapping[str, Any]) -> list[str]:
    figures = priced.get("usage", {})
    return [
        f"input {filters.number(figures.get('input'))} {filters.cache_convention(figures)}".rstrip(),
        f"output {filters.number(figures.get('output'))}",
        *(f"{label} {filters.number(figures[name])}" for name, label in _TOKENS.items() if name in figures),
        f"cost {cost(priced)}",
    ]
