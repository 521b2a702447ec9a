"""Reading server-sent events from a real server."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from tests.support.waiting import TIMEOUT


@dataclass(frozen=True)
class Event:
    name: str
    data: object
    id: str | None


class EventReader:
    def __init__(self, response):
        self.response = response
        self._lines = response.iter_lines()

    def next(self, name=None):
        """Return the next event, or the next one of this name. Its data is parsed as JSON."""
        deadline, fields = time.monotonic() + TIMEOUT, {}
        for line in self._lines:
            assert time.monotonic() < deadline, f"no {name or 'event'} in {TIMEOUT} s"
            if line:
                key, _, value = line.partition(":")
                fields[key] = value.removeprefix(" ")
            elif "data" in fields and name in (None, fields.get("event")):
                data = json.loads(fields["data"] or "null")
                return Event(fields.get("event", "message"), data, fields.get("id"))
            else:
                fields = {}
        raise EOFError("the stream ended")


@contextmanager
def open_events(url, headers=None):
    with httpx.stream("GET", url, headers=headers, timeout=TIMEOUT) as response:
        assert response.status_code == 200
        yield EventReader(response)
