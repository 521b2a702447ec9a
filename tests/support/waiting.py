"""Waiting for something that another thread or process does."""

import socket
import time

TIMEOUT = 60


def eventually(probe, timeout=TIMEOUT):
    """Return the first truthy result of `probe()`, or fail."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
