"""Keeps an answer small enough for an agent's context, and marks every cut."""

import json
from typing import Any

from traces.snapshot import clip

MAX_ANSWER = 30_000
MAX_DEPTH = 12
# Ever tighter limits on a list's entries and a text's characters. Text gives way first.
_STEPS = ((100, 20_000), (100, 4000), (100, 1000), (50, 400), (25, 300), (10, 200), (3, 100))
MIN_KEYS = 40


def bounded(answer: Any) -> str:
    """JSON of at most `MAX_ANSWER` characters."""
    for entries, characters in _STEPS:
        text = _json(_cut(answer, entries, characters, MAX_DEPTH))
        if len(text) <= MAX_ANSWER:
            return text
    return _json({"tooLarge": clip(text, MAX_ANSWER // 3)})


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _cut(value: Any, entries: int, characters: int, depth: int) -> Any:
    if isinstance(value, str):
        return clip(value, characters)
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "… nested deeper"
    if isinstance(value, list):
        items = [_cut(item, entries, characters, depth - 1) for item in value[:entries]]
        return [*items, f"… {len(value) - entries:,} more"] if len(value) > entries else items
    pairs = list(value.items())[: max(entries, MIN_KEYS)]
    kept = {clip(key, characters): _cut(item, entries, characters, depth - 1) for key, item in pairs}
    return kept | {"…": f"{len(value) - len(pairs):,} more"} if len(value) > len(pairs) else kept
