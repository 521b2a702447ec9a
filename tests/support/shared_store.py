"""A server that shows what the test's own process records."""

import pytest

from tests.support.servers import serve
from traces.store import retention


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("dashboard") / "store"
    with serve("runserver", data_dir=data_dir) as server:
        yield server, data_dir


@pytest.fixture
def server(running_server, warlock):
    """A server whose store is empty, and is this process's too."""
    server, data_dir = running_server
    warlock.configure(DATA_DIR=data_dir, DATABASE=None)
    retention.clear()
    retention.delete_content()
    return server
