"""The host app under real servers."""

import sys
from contextlib import contextmanager

import httpx

from tests.support.api import DEFAULT_PATH, Api
from tests.support.processes import Process
from tests.support.sse import open_events
from tests.support.waiting import TIMEOUT, free_port

COMMANDS = {
    "runserver": "django runserver 127.0.0.1:{port} --noreload --skip-checks",
    "autoreload": "django runserver 127.0.0.1:{port} --skip-checks",
    "daphne": "daphne --bind 127.0.0.1 --port {port} tests.hostapp.asgi:application",
    "uvicorn": "uvicorn --port {port} --lifespan off tests.hostapp.asgi:application",
    "gunicorn": "gunicorn --bind 127.0.0.1:{port} --no-control-socket tests.hostapp.wsgi:application",
}


class Server(Process, Api):
    """A program that serves HTTP on `port`. Its API can't be flushed, so read it with `wait_until`."""

    def __init__(self, *argv, port, **options):
        super().__init__(*argv, **options)
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.dashboard = self.url + (options.get("warlock") or {}).get("PATH", DEFAULT_PATH).rstrip("/")
        # A connection is never reused, so that a restart or a server's idle timeout can't fail a request.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, timeout=TIMEOUT, limits=limits)

    def fetch(self, path, /, **params):
        return self.http.get(self.dashboard + path, params=params or None)

    def events(self, headers=None):
        """Open the live stream, as a context manager."""
        return open_events(f"{self.dashboard}/api/stream", headers)

    def __exit__(self, *exc_info):
        self.http.close()
        super().__exit__(*exc_info)


@contextmanager
def serve(kind, *args, port=None, **options):
    """Serve the host app with one of `COMMANDS`, given more arguments and `Process` options."""
    port = port or free_port()
    command = COMMANDS[kind].format(port=port).split()
    with Server(sys.executable, "-m", *command, *args, port=port, **options) as server:
        server.wait_for_port(port)
        yield server
