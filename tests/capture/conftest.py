import gc
import ssl

import pytest

from tests.support.api import spans


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """Loading them takes most of the time that a new client needs, and the provider speaks plain HTTP."""
    for name in ("load_verify_locations", "load_default_certs", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, name, lambda *args, **kwargs: None)


@pytest.fixture
def only_call(warlock):
    """A function that gives the one model call that there must be."""

    def find(**filters):
        [call] = spans(warlock.only_run(**filters), "model")
        return call

    return find


@pytest.fixture
def text_of(warlock):
    """A function that gives the answer that was stored for a call."""
    return lambda call: warlock.get(f"/api/calls/{call['spanId']}")["response"]["text"]


@pytest.fixture(autouse=True)
def quick_collections():
    """With every SDK loaded, a collection that looked at their modules too would take a second."""
    gc.freeze()
    yield
    gc.unfreeze()
