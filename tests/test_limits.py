"""The limits that are quick to reach. `make limits` tries them all, with their costs."""

import sys

import pytest

from benchmarks.limits import PROBES
from benchmarks.limits.app import App

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")


@pytest.fixture(scope="module")
def app():
    with App() as app:
        yield app


@pytest.mark.parametrize("probe", [probe for probe in PROBES if probe.is_quick], ids=lambda probe: probe.name)
def test_input_is_whole_under_its_limit_and_refused_or_marked_past_it(app, probe):
    trials = [app.attempt(probe.send, size) for size in (probe.size * 9 // 10, probe.size * 5 // 4)]
    assert list(probe.wrong_outcomes(trials)) == []
