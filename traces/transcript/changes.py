"""How one call differs from another. Appended messages are not a change."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from traces.formats.neutral import Tool
from traces.transcript.chain import shared_start
from traces.transcript.events import Change
from traces.transcript.matching import unequal_blocks
from traces.transcript.provenance import Section
from traces.transcript.sent import Sent

T = TypeVar("T")

MAX_LISTED_EDITS = 200
_ANSWER = b"the earlier call's answer"
_CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")


class Difference(NamedTuple):
    """A change in the model, the system prompt, the tools or the parameters, with both values."""

    kind: str
    name: str | None
    before: Any
    after: Any


class Alignment(NamedTuple):
    changes: list[Change]
    added: list[int]  # the indexes of the messages that are new, edited ones included
    shared: int  # how many messages both calls have


def in_setup(before: Sent, after: Sent) -> list[Difference]:
    found = []
    if before.model != after.model:
        found.append(Difference("model-changed", after.model, before.model, after.model))
    if before.sections is not None and after.sections is not None and before.sections != after.sections:
        found += _in_sections(before.sections, after.sections)
    if before.tools is not None and after.tools is not None and before.tools is not after.tools:
        found += _in_tools(before.tools, after.tools, before.format == after.format)
    if before.parameters is not None and after.parameters is not None:
        old, new = before.parameters, after.parameters
        names = (
            name for name in {**old, **new} if old.get(name) != new.get(name) and name not in _CACHE_MARKERS
        )
        found += [Difference("parameter-changed", name, old.get(name), new.get(name)) for name in names]
    return found


def _in_sections(before: Sequence[Section], after: Sequence[Section]) -> list[Difference]:
    whole = ["".join(section.text for section in sections) for sections in (before, after)]
    if whole[0] == whole[1]:
        return []
    olds, news = [[section for section in sections if not section.separator] for sections in (before, after)]
    found = [
        Difference(
            "section-edited" if old and new else "section-added" if new else "section-removed",
            label or origin,
            old and old.text,
            new and new.text,
        )
        for (origin, label), old, new in _differing(
            olds, news, lambda s: (s.origin, s.label), lambda s: s.text
        )
    ]
    # Otherwise only their order, or the space between them, is new.
    return found or [Difference("section-edited", "system prompt", *whole)]


def _in_tools(before: Sequence[Tool], after: Sequence[Tool], same_format: bool) -> Iterator[Difference]:
    def meaning(tool: Tool) -> Any:
        if not (same_format and isinstance(tool.schema, dict)):
            return tool.parameters
        return {name: value for name, value in tool.schema.items() if name not in _CACHE_MARKERS}

    for name, old, new in _differing(before, after, lambda tool: tool.name, meaning):
        kind = "tool-redefined" if old and new else "tool-added" if new else "tool-removed"
        yield Difference(kind, name, old and old.schema, new and new.schema)


def _differing(
    before: Sequence[T], after: Sequence[T], name: Callable[[T], Hashable], meaning: Callable[[T], Any]
) -> Iterator[tuple[Any, T | None, T | None]]:
    """Pairs of one name and different meanings. Where a name repeats, equal ones pair off first."""
    groups: defaultdict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for entry in before:
        groups[name(entry)][0].append(entry)
    for entry in after:
        olds, news = groups[name(entry)]
        same = next((i for i, old in enumerate(olds) if meaning(old) == meaning(entry)), None)
        if same is None:
            news.append(entry)
        else:
            del olds[same]
    for key, (olds, news) in groups.items():
        yield from ((key, old, new) for old, new in zip_longest(olds, news))


def in_history(before: Sent, after: Sent, echo: range = range(0)) -> Alignment:
    """`echo` is where `after` repeats the answer that `before` got, if it does."""
    if before.is_partial or after.is_partial:
        return Alignment([], [index for index in history_indexes(after) if index not in echo], 0)
    start = min(shared_start(before.hashes, after.hashes), echo.start if echo else len(after.marks))
    olds, news = history_indexes(before, start), history_indexes(after, start)
    shared = start - sum(index < start for index in after.in_prompt)
    news = [index for index in news if index not in echo[1:]]
    if not olds:
        return Alignment([], [index for index in news if index not in echo], shared + bool(echo))
    olds = [index for index in olds if before.marks[index].identity]
    news = [index for index in news if after.marks[index].identity or index in echo]
    old_keys = [before.marks[index].identity for index in olds] + [_ANSWER] * bool(echo)
    new_keys = [_ANSWER if index in echo else after.marks[index].identity for index in news]
    blocks = list(_unequal_blocks(old_keys, new_keys))
    shared += len(news) - sum(len(new) for _, new in blocks)
    changes: list[Change] = []
    for old, new in blocks:
        gone, came = olds[old.start : old.stop], news[new.start : new.stop]
        changes += _in_block(before, after, gone, came, is_last=new.stop == len(news), related=shared > 0)
    added = [news[position] for _, new in blocks for position in new if news[position] not in echo]
    return Alignment([*changes[:MAX_LISTED_EDITS], *_counted(changes[MAX_LISTED_EDITS:])], added, shared)


def _counted(changes: list[Change]) -> Iterator[Change]:
    """One change that stands for all those of each kind."""
    for kind in dict.fromkeys(change.kind for change in changes):
        alike = [change for change in changes if change.kind == kind]
        first = alike[0].index if alike[0].earlier_index is None else alike[0].earlier_index
        yield Change(kind, earlier_index=first, count=sum(change.count or 1 for change in alike))


def history_indexes(sent: Sent, start: int = 0) -> list[int]:
    in_prompt = set(sent.in_prompt)
    return [index for index in range(start, len(sent.marks)) if index not in in_prompt]


def _unequal_blocks(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    same = shared_start(old, new)
    # Matching from the end keeps a repeated message with its latest copy, as in a sliding window.
    stop = new.index(_ANSWER) + 1 if _ANSWER in new[same:] else same
    tail = shared_start(old[same:][::-1], new[same:stop][::-1])
    middle = old[same : len(old) - tail], new[same : stop - tail if tail else len(new)]
    for gone, came in unequal_blocks(*middle):
        yield range(same + gone.start, same + gone.stop), range(same + came.start, same + came.stop)
    if tail and stop < len(new):
        yield range(0), range(stop, len(new))


def _in_block(
    before: Sent, after: Sent, gone: list[int], came: list[int], *, is_last: bool, related: bool
) -> Iterator[Change]:
    edited = 0
    if related and (is_last or len(gone) <= len(came)):
        for old, new in zip(gone, came, strict=False):
            if before.marks[old].role != after.marks[new].role:
                break
            edited += 1
            yield Change("message-edited", None, new, old, None, before.hashes[old], after.hashes[new])
    if dropped := gone[edited:]:
        yield Change("messages-dropped", earlier_index=dropped[0], count=len(dropped))
    elif not is_last:  # put into the middle of the history
        yield from (Change("message-edited", index=new, after=after.hashes[new]) for new in came[edited:])
