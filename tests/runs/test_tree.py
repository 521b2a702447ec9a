from hypothesis import given
from hypothesis import strategies as st

from traces.formats.neutral import Tokens
from traces.runs.records import SpanRecord
from traces.runs.summary import run_row
from traces.runs.tree import build_tree
from traces.runs.usage import usage_of


@st.composite
def tangles(draw):
    """Steps whose parents may be missing or form circles, and calls below them."""
    steps = draw(st.integers(1, 8))
    parents = st.sampled_from([None, "missing", *map(str, range(steps))])
    records = [
        SpanRecord("t", str(i), "step", "agent", "completed", i, 50, parent_id=draw(parents))
        for i in range(steps)
    ]
    records[0].is_root = draw(st.booleans())
    counts = st.integers(0, 1000)
    for i in range(steps, steps + draw(st.integers(1, 8))):
        usage = usage_of(Tokens(draw(st.booleans()), 1000 + draw(counts), draw(counts), draw(counts)), None)
        records.append(
            SpanRecord("t", str(i), "call", "model", "completed", i, 50, draw(parents), usage=usage)
        )
    return records


@given(tangles(), st.randoms(use_true_random=False))
def test_every_span_counts_once_in_any_order_and_when_repeated(records, chance):
    shuffled = chance.sample(records * 2, len(records) * 2)
    root = build_tree(shuffled)
    shown = [node.span.span_id for node in root.walk() if not node.span.attributes.get("implicit")]
    assert sorted(shown) == sorted(span.span_id for span in records)
    assert root.usage.total == sum(span.usage.total for span in records if span.usage)
    assert root.usage.whole_prompt + root.usage.output == root.usage.total
    assert run_row(root) == run_row(build_tree(records))
