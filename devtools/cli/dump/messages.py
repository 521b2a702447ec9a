"""Messages and their parts, as lines."""

from collections.abc import Iterator
from typing import Any

from devtools.cli.dump.text import block, line
from devtools.views import filters

Json = dict[str, Any]

_COLOURS = {"user": "cyan", "assistant": "green", "tool": "yellow", "system": "magenta"}


def message(shown: Json, indent: int) -> Iterator[str]:
    yield line(shown["role"], *marks(shown), indent=indent, fg=_COLOURS.get(shown["role"]))
    yield from parts(shown["parts"], indent)


def marks(shown: Json) -> list[str]:
    if shown.get("restLeftOut"):
        return ["the rest of the messages are left out: there are too many to list"]
    notes = {
        "edited since": shown.get("editedSince"),
        "partial": shown.get("partial"),
        "not shown: its stored body fails its hash": shown.get("verified") is False,
    }
    return [note for note, holds in notes.items() if holds]


def parts(shown: list[Json], indent: int) -> Iterator[str]:
    for part in shown:
        if part["kind"] != "text":
            size = "size" in part and filters.filesize(part["size"])
            facts = (part.get(name) for name in ("name", "id", "mediaType", "url"))
            yield line(part["kind"].replace("_", " "), *facts, size, indent=indent + 1, dim=True)
        inner = indent + (part["kind"] != "text")
        yield from block(part.get("arguments", ""), inner)
        yield from block(part.get("text", ""), inner)
