import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from traces.runs import sketch

PERCENTS = (1, 50, 95, 100)
groups = st.lists(st.lists(st.integers(0, 10**12) | st.integers(0, 60), max_size=30), min_size=1, max_size=4)


def true_percentiles(values):
    return [sorted(values)[math.ceil(len(values) * percent / 100) - 1] for percent in PERCENTS if values]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(groups, st.integers(1, 5))
def test_merged_percentiles_are_within_the_stated_error(parts, repeats):
    parts = [part * repeats for part in parts]
    values = [value for part in parts for value in part]
    merged = sketch.merge([sketch.compact(sketch.of(*part)) for part in parts])
    for each in (merged, sketch.compact(merged)):
        error = sketch.RELATIVE_ERROR * 1.000001 if each.counts else 0
        count, found = sketch.percentiles(each, PERCENTS)
        assert (count, found) == (len(values), pytest.approx(true_percentiles(values), rel=error, abs=0))


def test_a_compact_sketch_does_not_grow_with_its_values():
    small, large = (sketch.compact(sketch.of(*list(range(1000, 2000)) * times)) for times in (1, 50))
    assert (large.values, len(large.counts)) == (b"", len(small.counts))
