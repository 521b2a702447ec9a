"""A light HTTP client for loopback, and the readings that several rows take with it."""

import http.client
import json
import socket
import sqlite3
import time
from contextlib import closing

from benchmarks.processes import TIMEOUT_S


class Client(http.client.HTTPConnection):
    def __init__(self, port, pause_s=0):
        super().__init__("127.0.0.1", port, timeout=TIMEOUT_S)
        self.connect()
        time.sleep(pause_s)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.close()

    def begin(self, target, body=b"", content_type="application/json"):
        """Send a request, and return the response with its body unread."""
        self.request("POST" if body else "GET", target, body or None, {"Content-Type": content_type})
        # `runserver` writes headers and body apart, and would wait 40 ms for a delayed acknowledgement.
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return self.getresponse()


def fetch(port, target, *body):
    with Client(port) as client:
        response = client.begin(target, *body)
        content = response.read()
    if response.status != 200:
        raise RuntimeError(f"{target} answered {response.status}: {content[:500]}")
    return content


def warlock_api(server, route):
    return json.loads(fetch(server.port, f"/__warlock/api/{route}"))


def warlock_runs(server):
    return warlock_api(server, "ai?limit=1")["aggregate"]["traces"]


def phoenix_spans(server):
    """Read from its database, which is sooner than its API could say, and costs the server nothing."""
    with closing(sqlite3.connect(f"{(server.folder / 'phoenix.db').as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT COUNT(*) FROM spans").fetchone()[0]
