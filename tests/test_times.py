from datetime import UTC, datetime

from hypothesis import example, given
from hypothesis import strategies as st

from traces.times import iso


@given(st.floats(0, 1e11))
@example(1_800_000_000.9999998)
def test_a_time_is_written_as_datetime_would_round_it(at):
    assert iso(at) == datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
