"""Cuts a system prompt into sections. A label goes only where the declared text was really sent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from traces.transcript.notes import MAX_DECLARATIONS, Note

UNLABELLED = "unlabelled"
# A shorter text could be in a prompt by chance, so it must have been declared for this call or for all.
MIN_BORROWED_CHARACTERS = 16
MAX_OCCURRENCES = 50


class Inner(Struct, frozen=True, omit_defaults=True):
    """A declared text inside a longer one."""

    start: int
    end: int
    origin: str
    label: str | None = None


class Section(Struct, frozen=True, omit_defaults=True):
    text: str
    origin: str
    label: str | None = None
    separator: bool = False  # only white space, between other sections
    inner: tuple[Inner, ...] = ()


class _Match(NamedTuple):
    start: int
    end: int
    note: Note


def choose(text: str, notes: Sequence[Note], owners: Sequence[str | None], at: float) -> Note | None:
    """The declaration that a call begun `at` that time would have meant: its own request's, else the last."""
    made = [note for note in reversed(notes) if note.at <= at]
    own = [note for note in made if note.owner and note.owner in owners]
    shared = [
        note
        for note in made
        if len(text) >= MIN_BORROWED_CHARACTERS
        or len(notes) >= MAX_DECLARATIONS  # Its own may have made room for later ones.
        or not (note.owner or (note.rank and any(owners)))
    ]
    return next(iter(own or shared), None)


def better(first: Note | None, second: Note) -> Note:
    """Of two declarations of one text: the app's own over an automatic one, then the later."""
    return second if first is None else min(first, second, key=lambda note: (note.rank, -note.at))


def cut(prompt: str, declared: Mapping[str, Note]) -> list[Section]:
    """Sections whose texts, joined, are the prompt."""
    matches = [
        _Match(start, start + len(text), note)
        for text, note in declared.items()
        for start in _occurrences(text, prompt)
    ]
    matches.sort(key=lambda match: (match.start - match.end, -match.note.at, match.start))
    return list(_cut(prompt, _Match(0, len(prompt), Note(UNLABELLED, None, None, 0)), matches, is_top=True))


def _occurrences(text: str, prompt: str) -> Iterator[int]:
    start = prompt.find(text)
    for _ in range(MAX_OCCURRENCES):
        if start < 0:
            return
        # A word is not found in the middle of another.
        end = start + len(text)
        if len(text) >= MIN_BORROWED_CHARACTERS or not (_in_word(prompt, start) or _in_word(prompt, end)):
            yield start
        start = prompt.find(text, end)


def _in_word(prompt: str, position: int) -> bool:
    pair = prompt[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isascii() and (pair.islower() and pair.isalpha())


def _cut(prompt: str, outer: _Match, matches: list[_Match], is_top: bool = False) -> Iterator[Section]:
    """The longest texts win. The app's own sections also cut the template or instructions around them."""
    inside = [m for m in matches if outer.start <= m.start and m.end <= outer.end and m is not outer]
    cutting = _apart([m for m in inside if is_top or m.note.rank < outer.note.rank])
    position = outer.start
    for match in (*cutting, None):
        stop = match.start if match else outer.end
        if text := prompt[position:stop]:
            inner = tuple(
                Inner(m.start - position, m.end - position, m.note.origin, m.note.label)
                for m in _apart([m for m in inside if position <= m.start and m.end <= stop])
                if m.note[:2] != outer.note[:2]
            )
            yield Section(text, outer.note.origin, outer.note.label, bool(cutting) and text.isspace(), inner)
        if match:
            yield from _cut(prompt, match, inside)
            position = match.end


def _apart(matches: list[_Match]) -> list[_Match]:
    """As many as do not overlap, taking the first in the list first. In the prompt's order."""
    kept: list[_Match] = []
    for match in matches:
        if all(match.end <= other.start or other.end <= match.start for other in kept):
            kept.append(match)
    return sorted(kept, key=lambda match: match.start)
