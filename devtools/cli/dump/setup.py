"""A call's system prompt, tools and parameters, or how they changed, as lines."""

import difflib
from collections.abc import Iterator
from typing import Any

from devtools.cli.dump.text import as_text, block, line

Json = dict[str, Any]


def in_full(setup: Json) -> Iterator[str]:
    for section in setup["sections"]:
        if section["text"].strip():
            yield line("system prompt", section.get("origin"), section.get("label"), indent=2, fg="magenta")
            yield from block(section["text"], 2)
    for tool in setup["tools"]:
        yield line("tool offered", tool["name"], tool.get("origin"), indent=2, fg="magenta")
        yield from block(tool["schema"], 2)
    if parameters := setup["parameters"]:
        yield line(
            "parameters", *(f"{name}={as_text(value)}" for name, value in parameters.items()), indent=2
        )
    for name in setup.get("damaged", ()):
        yield line(name, "not shown: the stored body fails its hash", indent=2, fg="red")


def changes(setup: Json, with_diffs: bool) -> Iterator[str]:
    for change in setup["changes"]:
        yield line(
            change["kind"].replace("-", " "), change.get("name"), change.get("count"), indent=2, fg="blue"
        )
        if with_diffs:
            yield from block(_diff(change), 2)


def _diff(change: Json) -> str:
    sides = (as_text(change[side], 2).split("\n") if side in change else [] for side in ("before", "after"))
    rows = list(difflib.unified_diff(next(sides), next(sides), n=2, lineterm=""))[3:]
    return "\n".join("…" if row.startswith("@@") else row for row in rows)
