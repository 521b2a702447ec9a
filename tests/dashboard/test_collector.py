import gc

import pytest

from devtools.views.collector import RAISED_THRESHOLD, fewer_collections


@pytest.fixture(autouse=True)
def thresholds():
    before = gc.get_threshold()
    yield before
    gc.set_threshold(*before)


def test_the_first_of_overlapping_requests_puts_the_threshold_back(thresholds):
    with fewer_collections():
        with fewer_collections():
            pass
        assert gc.get_threshold() == (RAISED_THRESHOLD, *thresholds[1:])
    assert gc.get_threshold() == thresholds


def test_the_apps_own_choice_stands():
    with fewer_collections():
        gc.set_threshold(0)
    with fewer_collections():
        assert gc.get_threshold()[0] == 0
    assert gc.get_threshold()[0] == 0
