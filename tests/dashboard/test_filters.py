from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.views import filters
from devtools.views.waterfall import Axis


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("tokens", None, "—"),
        ("tokens", 0, "0"),
        ("tokens", 999_999, "999,999"),
        ("tokens", 1_234_567, "1.23M"),
        ("money", None, "unpriced"),
        ("money", 0, "$0"),
        ("money", 4.2e-6, "$0.0000042"),
        ("money", Decimal("0.012345"), "$0.0123"),
        ("money", 0.5, "$0.50"),
        ("money", 1234.567, "$1,234.57"),
        ("cost", {"usage": {"inputIncludesCache": True}}, "—"),
        ("cost", {"usage": {"input": 5, "inputIncludesCache": True}}, "unpriced"),
        ("duration", "", "—"),
        ("duration", 0, "0 ms"),
        ("duration", 0.424, "0.42 ms"),
        ("duration", 999.7, "1.0 s"),
        ("duration", 59_990, "1 min 00 s"),
        ("duration", 7_500_000, "2 h 05 min"),
        ("percent", 0.001, "<1%"),
        ("percent", 0.999, ">99%"),
        ("percent", 1, "100%"),
        ("filesize", 999, "999 B"),
        ("filesize", 5_200_000, "5.2 MB"),
    ],
)
def test_figures_read_well(name, value, shown):
    assert getattr(filters, name)(value) == shown


@given(st.floats(1e-12, 1e9))
def test_money_keeps_three_significant_digits(dollars):
    assert float(filters.money(dollars)[1:].replace(",", "")) == pytest.approx(dollars, rel=0.0051, abs=0)


@pytest.mark.parametrize("moment", ["2026-03-01T21:00:00+09:00", "2026-03-01T12:00:00Z", 1772366400])
def test_times_are_sent_in_utc(moment):
    assert 'datetime="2026-03-01T12:00:00.000+00:00"' in filters.when(moment)


@given(st.floats(0, 1e9, allow_subnormal=False), st.floats(-1e9, 1e9), st.floats(-1e9, 1e9))
def test_a_bar_is_always_visible_and_on_the_axis(total_ms, offset_ms, duration_ms):
    bar = Axis(round(total_ms, 3)).bar(offset_ms, duration_ms, "tool")
    assert bar.x >= 0
    assert 0 < bar.width <= 100.011 - bar.x
