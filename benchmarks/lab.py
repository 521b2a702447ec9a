"""What one run was asked for, and the processes that its rows need."""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from benchmarks import virtualenvs
from benchmarks.processes import Program, Sink, Worker, free_port

BASELINES = ("bare", "control")
SETUPS = {
    "bare": "panels:Bare",
    "control": "panels:Bare",
    "warlock": "warlock:Warlock",
    "orbit": "panels:Orbit",
    "silk": "panels:Silk",
    "toolbar": "panels:Toolbar",
    "openinference": "tracers:OpenInference",
    "langfuse": "tracers:Langfuse",
    "logfire": "tracers:Logfire",
    "mlflow": "tracers:MLflow",
    "phoenix": "tracers:PhoenixClient",
}
EXPORTERS = ("openinference", "langfuse", "logfire")
# Where a worker runs, if not in the virtualenv of its own name.
HOMES = {"control": "bare", "phoenix": "openinference"}
MIN_TURNS = 3


class Lab(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.row = ExitStack()  # what ends with the current row
        options.home.mkdir(parents=True, exist_ok=True)

    def size(self, full):
        """The size of one piece of work."""
        return max(round(full * self.options.scale), 1)

    def volume(self, full):
        """The size of a long job, which --quick cuts to a tenth."""
        return self.size(full / 10 if self.options.quick else full)

    def samples(self, full):
        return max(full // 3, MIN_TURNS) if self.options.quick else full

    def chosen(self, *tools):
        return [tool for tool in tools if tool in (*BASELINES, "warlock", *self.options.tools)]

    def python(self, tool):
        return sys.executable if self.options.here else virtualenvs.python_of(tool, self.options.home)

    def folder(self, tool, owner=None):
        # Not in the system's temporary folder, which may be in memory.
        folder = tempfile.TemporaryDirectory(prefix=f"run-{tool}-", dir=self.options.home)
        return Path((owner or self.row).enter_context(folder))

    def sink(self, tool):
        return self.row.enter_context(Sink()) if tool in EXPORTERS else None

    def blank_worker(self, tool, folder, sink=None):
        return Worker(self.python(HOMES.get(tool, tool)), folder, sink)

    def workers(self, *tools, folder=None):
        """A migrated project for each of these tools that was chosen."""
        workers = {}
        for tool in self.chosen(*tools):
            sink, place = self.sink(tool), folder or self.folder(tool)
            endpoint = f"http://127.0.0.1:{self.phoenix.port}" if tool == "phoenix" else sink and sink.url
            workers[tool] = self.row.enter_context(self.blank_worker(tool, place, sink))
            workers[tool].tell("site.start", SETUPS[tool], str(place), endpoint)
            workers[tool].tell("site.migrate")
        for worker in 2 * list(workers.values()):
            worker.answer()
        return workers

    def warlock_server(self, *arguments):
        """`warlock serve` or `warlock proxy`, on a store with no runs."""
        app = self.workers("warlock")["warlock"]
        app.ask("site.fetch", "/orders/", b"{}")  # A store takes its limits from the app that writes to it.
        app.ask("site.flush")
        folder, port = app.folder, free_port()
        options = ["--port", port, "--data-dir", folder / "store"]
        argv = [self.python("warlock"), "-m", "devtools.cli", *arguments, *options]
        server = self.row.enter_context(Program(argv, folder))
        server.wait_for_port(port)
        return server

    @cached_property
    def phoenix(self):
        """Phoenix's server. It is slow to start, so it lives to the end of the run."""
        folder, port = self.folder("phoenix", owner=self), free_port()
        place = {"PHOENIX_HOST": "127.0.0.1", "PHOENIX_PORT": str(port), "PHOENIX_WORKING_DIR": str(folder)}
        argv = [self.python("phoenix"), "-m", "benchmarks.host.phoenix_server"]
        server = self.enter_context(Program(argv, folder, place))
        server.wait_for_port(port)
        return server


class Turns:
    """Gives each round in a new order, without the peers that have used up their time."""

    def __init__(self, tools, budget_s, result, minimum=MIN_TURNS):
        self._tools, self._budget_s, self._result, self._minimum = list(tools), budget_s, result, minimum
        self._random = random.Random(8)
        self._spent, self._taken = Counter(), Counter()

    def __iter__(self):
        for tool in self._random.sample(self._tools, len(self._tools)):
            is_peer = tool not in (*BASELINES, "warlock")
            if is_peer and self._taken[tool] >= self._minimum and self._spent[tool] > self._budget_s:
                self._tools.remove(tool)
                self._result.notes.append(f"{tool} was stopped at its budget of {self._budget_s:.3g} s.")
                continue
            started = time.monotonic()
            yield tool
            self._spent[tool] += time.monotonic() - started
            self._taken[tool] += 1
