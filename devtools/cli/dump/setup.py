"""A call's system prompt, tools and parameters, or how they changed, as lines."""

from collections.abc import Iterator
from typing import Any

from devtools.cli.dump.text import as_text, block, line
from traces.transcript.matching import unequal_blocks

Json = dict[str, Any]

CONTEXT_LINES = 2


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
            yield from block("\n".join(_diff(change)), 2)


def _diff(change: Json) -> Iterator[str]:
    old, new = (
        as_text(change[side], 2).split("\n") if side in change else [] for side in ("before", "after")
    )
    done = None
    for gone, came in unequal_blocks(old, new):
        same = [f" {row}" for row in old[done : gone.start]]
        if done is not None and len(same) > 2 * CONTEXT_LINES:
            same[CONTEXT_LINES:-CONTEXT_LINES] = ["…"]
        yield from same[-CONTEXT_LINES:] if done is None else same
        yield from (f"-{old[number]}" for number in gone)
        yield from (f"+{new[number]}" for number in came)
        done = gone.stop
    if done is not None:
        yield from (f" {row}" for row in old[done : done + CONTEXT_LINES])
