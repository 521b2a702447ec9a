"""The project under `runserver`, with its memory and CPU time capped."""

import json
import re
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.client import Client
from benchmarks.processes import Worker

MEMORY_BYTES = 2 * 2**30
CPU_S = 120
JSON = {"Content-Type": "application/json"}


class Trial(NamedTuple):
    size: int
    outcome: str
    cpu_s: float
    memory_mb: float  # how far it raised the peak


class Answer(NamedTuple):
    status: int
    text: str
    request_id: str | None


def exchange(port, target, body=None, headers=JSON):
    with Client(port) as client:
        with suppress(ConnectionError):  # A server may refuse a body before it has all come.
            client.request("GET" if body is None else "POST", target, body, headers)
        response = client.getresponse()
        text = response.read().decode(errors="replace")
        return Answer(response.status, text, response.getheader("X-Request-ID"))


class App(ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="warlock-limits-")))
        # Each further arena of glibc's would take 64 MB of address space, used or not.
        self._worker = self.enter_context(
            Worker(sys.executable, self.folder, variables={"MALLOC_ARENA_MAX": "1"})
        )
        self.ask = self._worker.ask
        self.ask("strain.cap", MEMORY_BYTES, CPU_S)
        self.ask("site.start", "strained:Strained", str(self.folder))
        self._worker.serve()
        self.port = self._worker.port
        self._earlier = self._witness()

    def attempt(self, send, size):
        """Its outcome names the fault if the app failed, or if another record was harmed."""
        before = self.ask("strain.usage")
        try:
            outcome = send(self, size)
            self.ask("site.flush")
            after = self.ask("strain.usage")
            self.read(f"api/requests/{self._earlier}")
            self._witness()
            if "Warlock fault" in self.output():
                raise RuntimeError(self.output()[-2000:])
        except Exception as error:  # The other trials are still worth having.
            print(f"{send.__name__} at {size:,}: {error!r}\n{self.output()[-1500:]}", file=sys.stderr)
            return Trial(size, "failed", 0, 0)
        return Trial(size, outcome, *(now - then for now, then in zip(after, before, strict=True)))

    def _witness(self):
        id = self.send("/orders/", b"{}").request_id
        self.read(f"api/requests/{id}")
        return id

    def output(self):
        return self._worker.output()

    def send(self, target, body=None, headers=JSON):
        """Sends it once all that came before it is stored."""
        self.ask("site.flush")
        return exchange(self.port, target, body, headers)

    def read(self, route):
        answer = self.send(f"/__warlock/{route}")
        if answer.status != 200:
            raise RuntimeError(f"{route[:200]} answered {answer.status}: {answer.text[:500]}")
        return answer.text

    def api(self, route):
        return json.loads(self.read(f"api/{route}"))

    def record(self, target, body=None, headers=JSON):
        """The JSON text of that request's record, whose pages must open too."""
        answer = self.send(target, body, headers)
        if answer.status != 200:
            raise RuntimeError(f"The app answered {answer.status}.")
        page = self.read(f"requests/{answer.request_id}")
        self.read(f"requests/{answer.request_id}?show=request")
        for fragment in re.findall(r'data-load="/__warlock/([^"&]+)"', page)[:3]:
            self.read(fragment)
        return self.read(f"api/requests/{answer.request_id}")

    def newest_run(self):
        """Its JSON text. Its page must open too."""
        [run] = self.api("ai?limit=1")["runs"]
        self.read(f"ai?run={run['traceId']}")
        return self.read(f"api/ai/runs/{run['traceId']}")

    def newest_conversation(self):
        """The JSON text of its last call. Its other readings must open too."""
        [row] = self.api("conversations?limit=1")["conversations"]
        self.read(f"traces/{row['id']}")
        self.read(f"api/conversations/{row['id']}/export")
        calls = [
            point["spanId"] for point in self.api(f"conversations/{row['id']}?limit=40")["contextGrowth"]
        ]
        for id in calls[-1:]:
            self.read(f"calls/{id}")
            return self.read(f"api/calls/{id}")
        return ""
