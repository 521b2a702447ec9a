"""The example project, served as a new user would start it."""

import sys
from contextlib import contextmanager

import pytest

from tests.support.servers import Server
from tests.support.waiting import free_port

CSRF_TOKEN = "t" * 32


class Example(Server):
    def post(self, path, **fields):
        headers = {"Cookie": f"csrftoken={CSRF_TOKEN}", "X-CSRFToken": CSRF_TOKEN}
        return self.http.post(path, data=fields, headers=headers)

    def play(self, scenario):
        """Press a scenario's button, and return its run's row once that is stored."""
        return self.run_of(self.post(f"/scenarios/{scenario}/"))

    def run_of(self, response):
        [run] = self.wait_until(lambda: self.runs(requestId=response.headers["X-Request-ID"]))
        return run


@contextmanager
def serve_example(folder, **env):
    port = free_port()
    command = [sys.executable, "manage.py", "runserver", str(port), "--noreload"]
    with Example(*command, port=port, env={"EXAMPLE_DIR": str(folder), **env}) as server:
        server.wait_for_port(port)
        yield server


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """One example server for all tests, so don't clear it, and find records by request id."""
    with serve_example(tmp_path_factory.mktemp("example")) as server:
        yield server
