"""Word-level differences between two texts, with long unchanged stretches folded."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from traces.transcript.chain import shared_start
from traces.transcript.matching import MAX_MATCHED, anchors

CONTEXT_CHARACTERS = 110
CONTEXT_LINES = 3
MIN_FOLDED_CHARACTERS = 100
MIN_SHARED = 0.25

# Scripts that are written without spaces are compared by character.
_LETTERS = r"[^\W\u0e00-\u0e7f\u2e80-\u9fff]+"
_WORD = re.compile(rf"{_LETTERS}(?:[:.'\u2019-]{_LETTERS})*|\s+|.")


class Piece(NamedTuple):
    kind: Literal["same", "folded", "removed", "added"]
    text: str


class _Pair(NamedTuple):
    old: str
    new: str


def word_diff(before: str, after: str) -> list[Piece]:
    """Without the added pieces, the texts join to `before`; without the removed ones, to `after`."""
    pairs = [
        pair
        for old, new in _align(before.splitlines(keepends=True), after.splitlines(keepends=True))
        for pair in ([_Pair(old, new)] if old == new else _by_word(old, new))
    ]
    runs = list(_runs(pairs))
    pieces: list[Piece] = []
    for index, (old, new) in enumerate(runs):
        if old == new:
            pieces += _fold(old, is_first=index == 0, is_last=index == len(runs) - 1)
        else:
            pieces += [Piece("removed", old), Piece("added", new)]
    return [piece for piece in pieces if piece.text]


def _by_word(old: str, new: str) -> list[_Pair]:
    """Texts that share only a stray word or two read better as one replaced by the other."""
    pairs = list(_align(_WORD.findall(old), _WORD.findall(new)))
    shared = sum(len(pair.old) for pair in pairs if pair.old == pair.new and not pair.old.isspace())
    return pairs if shared >= MIN_SHARED * min(len(old), len(new)) else [_Pair(old, new)]


def _align(old: Sequence[str], new: Sequence[str]) -> Iterator[_Pair]:
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    head, tail = "".join(old[:start]), "".join(old[len(old) - end :])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    yield _Pair(head, head)
    if max(len(old), len(new)) > MAX_MATCHED:
        yield from _between_anchors(old, new)
    else:
        for _, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
            yield _Pair("".join(old[i:j]), "".join(new[k:m]))
    yield _Pair(tail, tail)


def _between_anchors(old: Sequence[str], new: Sequence[str]) -> Iterator[_Pair]:
    i = k = 0
    for j, m in anchors(old, new):
        yield _Pair("".join(old[i:j]), "".join(new[k:m]))
        yield _Pair(old[j], old[j])
        i, k = j + 1, m + 1
    yield _Pair("".join(old[i:]), "".join(new[k:]))


def _runs(pairs: list[_Pair]) -> Iterator[_Pair]:
    """Neighbours of one kind, joined. A lone space between two changes is part of them."""
    pairs = [pair for pair in pairs if any(pair)]
    differs = [False, *(old != new for old, new in pairs), False]

    def is_changed(index: int) -> bool:
        return differs[index + 1] or (pairs[index].old == " " and differs[index] and differs[index + 2])

    for _, indexes in groupby(range(len(pairs)), is_changed):
        yield _Pair(*map("".join, zip(*(pairs[index] for index in indexes), strict=True)))


def _fold(text: str, *, is_first: bool, is_last: bool) -> list[Piece]:
    below = len(text.split("\n", CONTEXT_LINES + 1)[-1])
    above = len(text.rsplit("\n", CONTEXT_LINES + 1)[0]) + 1
    start, stop = _break_near(text, CONTEXT_CHARACTERS), _break_near(text, len(text) - CONTEXT_CHARACTERS)
    if text.count("\n") > CONTEXT_LINES:
        start, stop = min(start, len(text) - below), max(stop, above)
    start, stop = 0 if is_first else start, len(text) if is_last else stop
    if stop - start < MIN_FOLDED_CHARACTERS:
        return [Piece("same", text)]
    return [Piece("same", text[:start]), Piece("folded", text[start:stop]), Piece("same", text[stop:])]


def _break_near(text: str, position: int) -> int:
    """The start of a line close to that position, else of a word."""
    reach = CONTEXT_CHARACTERS // 2
    for gap in "\n ":
        if (found := text.find(gap, max(position - reach, 0), max(position + reach, 0))) >= 0:
            return found + 1
    return max(position, 0)
