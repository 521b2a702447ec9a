"""The table of conversations."""

from typing import Any

import click

from devtools.cli import stores
from devtools.cli.dump import text
from devtools.cli.terminal import one_line
from devtools.views import filters
from traces.store.log import conversations

MAX_CELL = 64
_HEADINGS = ("ID", "UPDATED", "STATUS", "CALLS", "TOKENS", "COST", "MODELS", "SESSION", "TITLE")


def lines(limit: int) -> list[str]:
    found = conversations.listing(limit)
    rows = [[_fit(cell) for cell in _cells(row)] for row in found["conversations"]]
    if not rows:
        return [text.line(f"There are no conversations in {stores.describe()}.")]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    heading, *table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (_HEADINGS, *rows)]
    left = found["total"] - len(rows)
    return [
        click.style(heading, bold=True),
        *table,
        *([f"… and {left:,} more. Raise --limit."] if left else []),
    ]


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    return (
        row["id"],
        text.local_time(row.get("updatedAt")),
        "waiting" if "waitingFor" in row else row.get("status", filters.UNREPORTED),
        filters.number(row["callCount"]),
        filters.tokens(row.get("usage", {}).get("total")),
        text.cost(row),
        ", ".join(row["models"]) + ", …" * ("moreModels" in row),
        row.get("sessionId", filters.UNREPORTED),
        row.get("title", ""),
    )


def _fit(cell: str) -> str:
    shown = one_line(cell)
    return shown if len(shown) <= MAX_CELL else f"{shown[: MAX_CELL - 1]}…"
