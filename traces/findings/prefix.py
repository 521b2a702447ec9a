"""Where two prompts first differ, in the order in which providers cache them."""

import re
from collections import Counter
from collections.abc import Sequence, Sized
from typing import Any, AnyStr, NamedTuple

from traces.formats.jsontext import dumps
from traces.transcript import changes
from traces.transcript.sent import Sent

MAX_QUOTE = 60

# Changing one of these voids a cache, although the prompt's text is the same.
_VOIDING = frozenset(
    [
        "tool_choice",
        "toolChoice",
        "thinking",
        "reasoning",
        "reasoning_effort",
        "output_config",
        "response_format",
        "text",
        "verbosity",
        "prompt_cache_key",
        "service_tier",
        "speed",
    ]
)
_WORD = re.compile(r"[^\s\"]*")


class Divergence(NamedTuple):
    place: str  # "model", "tools", "tool order", "system prompt", "parameter" or "message"
    position: int | None = None  # of the tool or message from 1, or of the character from 0
    name: str | None = None
    before: Any = None  # content; for a message, its index in each call's list
    after: Any = None


def first_difference(before: Sent, after: Sent, *, in_history: bool) -> Divergence | None:
    if before.model != after.model:
        return Divergence("model", before=before.model, after=after.model)
    found = changes.in_setup(before, after)
    if tools := _in_tools(before, after, [change for change in found if change.kind.startswith("tool-")]):
        return tools
    old, new = system_text(before), system_text(after)
    if old != new:
        return Divergence("system prompt", shared_characters(old, new), before=old, after=new)
    for kind, name, old_value, new_value in found:
        if kind == "parameter-changed" and name in _VOIDING:
            return Divergence("parameter", name=name, before=old_value, after=new_value)
    return _in_history(before, after) if in_history and not (before.is_partial or after.is_partial) else None


def system_text(sent: Sent) -> str:
    return "".join(section.text for section in sent.sections or ())


def _in_tools(before: Sent, after: Sent, changed: list[changes.Difference]) -> Divergence | None:
    old, new = ([tool.name for tool in sent.tools or ()] for sent in (before, after))
    if changed:
        first = min(changed, key=lambda change: (new + old).index(change.name or ""))
        names = new if first.name in new else old
        return Divergence("tools", names.index(first.name or "") + 1, first.name, first.before, first.after)
    moved = next(
        (index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None
    )
    return None if moved is None else Divergence("tool order", moved + 1, before=old[moved], after=new[moved])


def _in_history(before: Sent, after: Sent) -> Divergence | None:
    olds, news = (_spoken(sent) for sent in (before, after))
    for position, (old, new) in enumerate(zip(olds, news, strict=False), 1):
        if before.marks[old].identity != after.marks[new].identity:
            return Divergence("message", position, before=old, after=new)
    return None


def _spoken(sent: Sent) -> list[int]:
    return [index for index in changes.history_indexes(sent) if sent.marks[index].identity]


def shared_characters(old: AnyStr, new: AnyStr) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def reusable_characters(before: Sent, after: Sent, messages: Sequence[Sized]) -> int:
    """How much of a prompt repeats one from another conversation, wherever in it that lies."""
    old, new = system_text(before), system_text(after)
    if old == new:
        size = len(new)
    else:
        same_words = sum(
            (len(word) + 1) * n for word, n in (Counter(old.split()) & Counter(new.split())).items()
        )
        # Unrelated prompts have small words in common, too.
        size = max(sum(shared_ends(old, new)), same_words if same_words > 0.8 * len(new) else 0)
    known = {tool.name for tool in before.tools or ()}
    size += sum(len(dumps(tool.schema)) for tool in after.tools or () if tool.name in known)
    for old_index, new_index in zip(_spoken(before), _spoken(after), strict=False):
        if before.marks[old_index].identity != after.marks[new_index].identity:
            break
        size += len(messages[new_index])
    return size


def shared_ends(old: AnyStr, new: AnyStr) -> tuple[int, int]:
    """How much the two have in common before their first difference, and after their last."""
    start = shared_characters(old, new)
    return start, shared_characters(old[start:][::-1], new[start:][::-1])


def differing_field(before: Any, after: Any) -> tuple[list[str], Any, Any]:
    """The path to the first field in which two JSON values differ, and its value in each."""
    path = []
    while isinstance(before, dict) and isinstance(after, dict) and before != after:
        name = next((name for name in after | before if before.get(name) != after.get(name)), None)
        if name is None:
            break
        path.append(name)
        before, after = before.get(name), after.get(name)
    return path, before, after


def differing_words(before: Any, after: Any) -> tuple[str, str]:
    """The word of each in which they first differ."""
    old, new = (value if isinstance(value, str) else dumps(value).decode() for value in (before, after))
    at = shared_characters(old, new)
    start = at - len(_word(old[max(at - MAX_QUOTE // 2, 0) : at][::-1], 0))
    words = [text[start:at] + _word(text, at) for text in (old, new)]
    if words[0] == words[1] or not all(words):  # They differ in white space, or one ends there.
        words = [text[start : at + MAX_QUOTE // 2] for text in (old, new)]
    while words[0][-1:] == words[1][-1:] and words[0][-1:] in tuple(".,;:!?)"):
        words = [word[:-1] for word in words]
    return words[0], words[1]


def _word(text: str, start: int) -> str:
    match = _WORD.match(text, start, start + MAX_QUOTE // 2)
    return match[0] if match else ""
