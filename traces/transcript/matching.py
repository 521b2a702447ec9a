"""Where two sequences differ, in time that grows as they do."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

# Matching is quadratic at worst, so a longer stretch is first cut at entries that both sides have once.
MAX_MATCHED = 1500


def anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The two positions of entries that each side has once, rising on both sides."""
    counts = Counter(old), Counter(new)
    places = {entry: k for k, entry in enumerate(new) if counts[0][entry] == counts[1][entry] == 1}
    last = -1
    for position, entry in enumerate(old):
        if (place := places.get(entry, -1)) > last:
            yield position, (last := place)


def unequal_blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """The positions of each stretch of `old`, and of the stretch of `new` that has taken its place."""
    cuts = anchors(old, new) if max(len(old), len(new)) > MAX_MATCHED else ()
    i = k = 0
    for j, m in (*cuts, (len(old), len(new))):
        for gone, came in _in_slices(range(i, j), range(k, m)):
            matcher = SequenceMatcher(None, old[gone.start : gone.stop], new[came.start : came.stop])
            yield from ((gone[a:b], came[c:d]) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal")
        i, k = j + 1, m + 1


def _in_slices(gone: range, came: range) -> Iterator[tuple[range, range]]:
    if min(len(gone), len(came)) > MAX_MATCHED:
        count = min(len(gone), len(came)) // MAX_MATCHED + 1
        for number in range(count):
            yield _share(gone, number, count), _share(came, number, count)
    elif gone or came:
        yield gone, came


def _share(whole: range, number: int, count: int) -> range:
    return whole[len(whole) * number // count : len(whole) * (number + 1) // count]
