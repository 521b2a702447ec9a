import logging

import pytest


@pytest.fixture(autouse=True)
def no_reader_fails(caplog):
    """`reading` swallows a reader's bug; here it fails the test."""
    caplog.set_level(logging.DEBUG, "warlock.formats")
    yield
    assert [r.exc_text or r.exc_info for r in caplog.get_records("call") if r.name == "warlock.formats"] == []
