"""The `warlock` fixture: an empty store for each test, and the check for swallowed errors."""

import os
import sys

import pytest
from django.conf import settings
from django.test import Client

import traces
from tests.support.api import DEFAULT_PATH, Api
from tests.support.waiting import TIMEOUT


class Warlock(Api):
    def __init__(self, override, **keys):
        self._override = override
        self.data_dir = keys["DATA_DIR"]
        override(WARLOCK=keys)

    @property
    def keys(self):
        """The current WARLOCK setting. Pass it to a subprocess as `warlock=` to share this store."""
        return settings.WARLOCK

    def configure(self, **keys):
        """Change WARLOCK keys until the test ends."""
        self.flush()
        self._override(WARLOCK={**self.keys, **keys})

    def flush(self):
        if hasattr(traces, "flush"):
            traces.flush(TIMEOUT)

    def send(self, method, path, **options):
        """Make any request under the mount point, with the test client's options, after a flush."""
        self.flush()
        url = self.keys.get("PATH", DEFAULT_PATH).rstrip("/") + path
        return getattr(Client(headers={"Host": "localhost"}), method.lower())(url, **options)

    def fetch(self, path, **params):
        return self.send("GET", path, query_params=params)


@pytest.fixture
def warlock(request, override, tmp_path):
    keys = {"DATA_DIR": tmp_path / "warlock"}
    if os.environ.get("WARLOCK_TEST_DATABASE") == "postgresql":
        keys["DATABASE"] = request.getfixturevalue("postgres_database")
    warlock = Warlock(override, **keys)
    yield warlock
    warlock.flush()


@pytest.fixture(autouse=True)
def no_swallowed_errors(request):
    faults = getattr(sys.modules.get("traces.safety"), "faults", {})
    faults.clear()
    yield
    if faults and not request.node.get_closest_marker("allow_faults"):
        raise ExceptionGroup(f"Warlock swallowed errors in {', '.join(faults)}", list(faults.values()))
