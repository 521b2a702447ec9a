"""The processes that are measured. Each gets a bare environment, so no key or proxy of the user's reaches it."""

import gzip
import os
import socket
import subprocess
import time
from multiprocessing import Pipe

from benchmarks import marks
from benchmarks.virtualenvs import ROOT
from example.provider import ScriptedProvider, raw

TIMEOUT_S = 180
ANSWER_S = 900
QUIET = {
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGFUSE_MEDIA_UPLOAD_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def environment(folder):
    own = {"HOME": str(folder), "PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "0", "LANG": "C.UTF-8"}
    return {"PATH": os.environ["PATH"], **own, **QUIET}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """Runs in `folder`, until its `with` block ends."""

    def __init__(self, argv, folder, variables=None, pass_fds=()):
        self.folder, self._log = folder, folder / "output.log"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                list(map(str, argv)),
                cwd=folder,
                env=environment(folder) | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
            )

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self._process.kill()
        self._process.wait()

    def output(self):
        return self._log.read_text(errors="replace")

    def failure(self, what):
        return RuntimeError(f"{what}\n{self.output()[-2000:]}")

    def wait_until(self, probe, pause_s=0.002):
        deadline = time.monotonic() + TIMEOUT_S
        while not probe():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self.failure(f"{self.folder.name} ended, or took over {TIMEOUT_S} s.")
            time.sleep(pause_s)

    def wait_for_port(self, port):
        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait_until(is_listening, pause_s=0.05)
        self.port = port


class Worker(Program):
    """The project with one tool. It is idle until asked to run a function of `benchmarks.host`."""

    def __init__(self, python, folder, sink=None, variables=None):
        self._sink = sink
        self._pipe, theirs = Pipe()
        with theirs:
            super().__init__(
                [python, "-m", "benchmarks.host", theirs.fileno()], folder, variables, [theirs.fileno()]
            )

    def tell(self, function, *arguments):
        self._pipe.send((function, arguments))

    def answer(self):
        if not self._pipe.poll(ANSWER_S):
            raise self.failure(f"{self.folder.name} gave no answer in {ANSWER_S} s.")
        try:
            value, error = self._pipe.recv()
        except EOFError:
            error = "The process ended."
        if error:
            raise self.failure(f"{self.folder.name}: {error}")
        return value

    def ask(self, function, *arguments):
        self.tell(function, *arguments)
        return self.answer()

    def serve(self):
        port = free_port()
        self.ask("site.serve", port)
        self.wait_for_port(port)

    def recorded(self):
        found = self.ask("site.recorded")
        return {"messages": self._sink.messages()} if self._sink else found


def ask_all(workers, function, *arguments):
    """Have all do it at once, for work that is not timed."""
    for worker in workers.values():
        worker.tell(function, *arguments)
    return {tool: worker.answer() for tool, worker in workers.items()}


class Sink(ScriptedProvider):
    """Takes an exporter's spans on loopback, and does nothing with them until they are counted."""

    def __init__(self):
        project = {
            "project_name": "shop",
            "project_url": "http://127.0.0.1/",
        }  # Logfire asks whose token it has.
        empty = raw(b"", content_type="application/x-protobuf")
        super().__init__(lambda request: raw(project) if request.method == "GET" else empty)

    def messages(self):
        return marks.count(
            gzip.decompress(request.body)
            if request.headers.get("content-encoding") == "gzip"
            else request.body
            for request in self.received
        )
