import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.cli.dump import setup
from traces.transcript import matching

ENTRIES = st.lists(st.integers(0, 12), max_size=30)


@given(ENTRIES, ENTRIES, st.sampled_from([2, 5, 1500]))
def test_the_blocks_turn_one_list_into_the_other(old, new, longest):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "MAX_MATCHED", longest)
        blocks = list(matching.unequal_blocks(old, new))
    edited = list(old)
    for gone, came in reversed(blocks):
        edited[gone.start : gone.stop] = new[came.start : came.stop]
    assert edited == new
    assert list(matching.unequal_blocks(old, old)) == []


def test_a_dumped_change_has_two_lines_around_each_difference():
    before, after = "\n".join("abcXdefghijYklm"), "\n".join("abcxdefghijklm")
    rows = list(setup.changes({"changes": [{"kind": "edited", "before": before, "after": after}]}, True))
    assert "|".join(row.partition("│ ")[2] for row in rows[1:]) == " b| c|-X|+x| d| e|…| i| j|-Y| k| l"
