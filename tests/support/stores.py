"""The `warlock` fixture: an empty store for each test, and the check for swallowed errors."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.conf import settings
from django.test import Client, override_settings

import traces
from tests.support.api import DEFAULT_PATH, Api
from tests.support.waiting import TIMEOUT
from traces import sections
from traces.ingest.shelves import Shelf
from traces.safety import faults
from traces.store.backend import FILE_NAME
from traces.store.connection import session


class Warlock(Api):
    def __init__(self, override, **keys):
        self._override = override
        override(WARLOCK=keys)

    @property
    def keys(self):
        """The current WARLOCK setting. Pass it to a subprocess as `warlock=` to share this store."""
        return settings.WARLOCK

    @property
    def data_dir(self):
        return self.keys["DATA_DIR"]

    def configure(self, **keys):
        """Change WARLOCK keys until the test ends."""
        self.flush()
        self._override(WARLOCK={**self.keys, **keys})

    def flush(self):
        traces.flush(TIMEOUT)

    def send(self, method, path, **options):
        """Make any request under the mount point, with the test client's options, after a flush."""
        self.flush()
        url = self.keys.get("PATH", DEFAULT_PATH).rstrip("/") + path
        send = getattr(Client(headers={"Host": "localhost"}), method.lower())
        with ThreadPoolExecutor(1) as pool:  # Django's ORM refuses the thread of an async test.
            return pool.submit(send, url, **options).result()

    def fetch(self, path, /, **params):
        return self.send("GET", path, query_params=params)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A migrated data folder, which is far quicker to copy than to make."""
    folder = tmp_path_factory.mktemp("template") / "warlock"
    with override_settings(DEBUG=True, WARLOCK={"DATA_DIR": folder}), session():
        pass
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return folder


def forget_earlier_tests():
    """Tests reuse ids and texts, so nothing that one queued, shelved or declared may reach the next."""
    traces.flush(TIMEOUT)
    for shelf in Shelf.all:
        shelf.kept.clear()
    sections.tool_origins.clear()
    for pool in sections.pools:
        pool.notes.clear()
        pool._characters = 0


@pytest.fixture
def warlock(request, override, empty_store, tmp_path):
    forget_earlier_tests()
    keys = {"DATA_DIR": tmp_path / "warlock"}
    if os.environ.get("WARLOCK_TEST_DATABASE") == "postgresql":
        keys["DATABASE"] = request.getfixturevalue("postgres_database")
    else:
        shutil.copytree(empty_store, keys["DATA_DIR"], ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    warlock = Warlock(override, **keys)
    yield warlock
    warlock.flush()


@pytest.fixture(autouse=True)
def no_swallowed_errors(request):
    faults.clear()
    yield
    if not request.node.get_closest_marker("allow_faults"):
        assert not faults, "Warlock swallowed errors; their tracebacks are in the captured log"
