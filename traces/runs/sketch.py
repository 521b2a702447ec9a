"""Percentiles that can be merged: exact for few values, and within `RELATIVE_ERROR` for many."""

import math
import struct
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

RELATIVE_ERROR = 0.01
MAX_STORED_VALUES = 48

# Bin n holds the values up to _GROWTH ** (n - 1) that bin n - 1 does not. Bin 0 holds zero.
_GROWTH = (1 + RELATIVE_ERROR) / (1 - RELATIVE_ERROR)
_LOG_GROWTH = math.log(_GROWTH)
_COUNT_BITS = 32


class Sketch(Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    """Whole numbers: some as they are, and the rest counted in bins."""

    # Packed, because thousands of lists would set off the garbage collector in the app's process.
    values: bytes = b""
    first_bin: int = 0
    # Little-endian counts. Read as one integer, all the bins of two sketches add up in one addition.
    counts: bytes = b""


EMPTY = Sketch()


def of(*values: int) -> Sketch:
    return Sketch(struct.pack(f"<{len(values)}Q", *values))


def _values(sketch: Sketch) -> tuple[int, ...]:
    return struct.unpack(f"<{len(sketch.values) // 8}Q", sketch.values)


def merge(sketches: Sequence[Sketch]) -> Sketch:
    values = b"".join([sketch.values for sketch in sketches])
    binned = [sketch for sketch in sketches if sketch.counts]
    if not binned:
        return Sketch(values)
    first = min(sketch.first_bin for sketch in binned)
    total = sum(
        int.from_bytes(sketch.counts, "little") << _COUNT_BITS * (sketch.first_bin - first)
        for sketch in binned
    )
    return Sketch(values, first, total.to_bytes(-(-total.bit_length() // _COUNT_BITS) * 4, "little"))


def compact(sketch: Sketch) -> Sketch:
    """The sketch at a size that does not grow with the number of its values."""
    values = _values(sketch)
    if len(values) <= MAX_STORED_VALUES:
        return sketch
    bins = Counter(map(_bin, values))
    first = min(bins)
    counts = [bins.get(index, 0) for index in range(first, max(bins) + 1)]
    added = Sketch(b"", first, struct.pack(f"<{len(counts)}I", *counts))
    return merge([added, Sketch(b"", sketch.first_bin, sketch.counts)])


def percentiles(sketch: Sketch, percents: Sequence[int]) -> tuple[int, list[float]]:
    """How many values there are and, for each percent, the least one that so many do not exceed."""
    values = sorted(_values(sketch))
    running = [0, *accumulate(struct.unpack(f"<{len(sketch.counts) // 4}I", sketch.counts))]
    count = len(values) + running[-1]
    ranks = [-(-count * percent // 100) for percent in percents] if count else []
    if not sketch.counts:
        return count, [values[rank - 1] for rank in ranks]

    def up_to(index: int) -> int:
        binned = running[min(max(index - sketch.first_bin + 1, 0), len(running) - 1)]
        return binned + bisect_right(values, _GROWTH ** (index - 1) if index else 0)

    bins = range(max(sketch.first_bin + len(running), _bin(values[-1]) + 2 if values else 0))
    return count, [_middle(bisect_left(bins, rank, key=up_to)) for rank in ranks]


def _bin(value: int) -> int:
    return math.ceil(math.log(value) / _LOG_GROWTH) + 1 if value else 0


def _middle(index: int) -> float:
    return _GROWTH ** (index - 1) * (1 - RELATIVE_ERROR) if index else 0
