"""Sends finished runs to `WARLOCK["OTLP_OUTPUT"]`, in batches, on a thread of its own.

Backends never update a span, so each is sent once, and a run that is likely to go on is held back for a while.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from traces import conf
from traces.arithmetic import own_arithmetic
from traces.clock import steady
from traces.destination import Destination
from traces.forks import on_fork
from traces.otlp.spans import STORE_ID, Group, OtlpSpan
from traces.runs.tree import Node
from traces.safety import guard, hint
from traces.store import reported
from traces.store.batch import transaction
from traces.store.errors import StoreUnavailable
from traces.store.models.runs import Handoff
from traces.store.writer import writer

GATHER_S = 0.2
UNFINISHED_HOLD_S = 30.0  # for a run that waits on its tools, or on a background response
RETRY_DELAYS_S = (1.0, 2.0, 4.0)
MAX_RETRY_AFTER_S = 30.0
TIMEOUT_S = 10.0
EXIT_WAIT_S = 1.0
MAX_WAITING_SPANS = 20_000
MAX_REQUEST_SPANS = 512
MAX_REQUEST_CHARACTERS = 2_000_000
REMEMBERED_SPANS = 50_000


class _Waiting(NamedTuple):
    root: Node
    size: int
    at: float
    held: bool = False


class Exporter:
    def __init__(self) -> None:
        self._reset()
        on_fork(after_in_child=self._reset)
        writer.after_drain.append(self._finish)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[str, _Waiting] = {}
        self._size = 0  # the spans that are waiting
        self._sending = 0  # the spans that have left `_waiting`, and are neither delivered nor lost yet
        self._sent: OrderedDict[int, None] = OrderedDict()
        self._ending = threading.Event()
        self._down = False
        self._silent_since: float | None = None  # when the backend was asked, if it has not answered since
        self._thread: threading.Thread | None = None

    def offer(self, root: Node) -> None:
        """Queue a run, in place of its earlier state. Reported runs stay here, so no loop can form."""
        if conf.current().otlp_output is None:
            return
        nodes = list(root.walk())
        if any(node.span.attributes.get("reported") for node in nodes):
            return
        with self._changed:
            earlier = self._waiting.get(root.span.trace_id)
            growth = len(nodes) - (earlier.size if earlier else 0)
            if self._size and self._size + growth > MAX_WAITING_SPANS:
                _lose(growth, "too many spans were waiting for the backend")
                return
            self._size += growth
            self._waiting[root.span.trace_id] = _Waiting(root, len(nodes), steady())
            self._changed.notify_all()
            if self._thread is None:
                self._start()

    def _start(self) -> None:
        thread = threading.Thread(target=self._run, name="warlock-otlp", daemon=True)
        with suppress(RuntimeError):  # No thread can start while the interpreter shuts down.
            thread.start()
            self._thread = thread

    def _finish(self) -> None:
        """The process is ending: try once more, briefly, and count what is left."""
        with self._changed:
            if not (self._waiting or self._sending):
                return
            self._ending.set()
            if self._thread is None:
                self._send_guarded()
            waited_s = steady() - self._silent_since if self._silent_since else 0
            self._changed.wait_for(lambda: not (self._waiting or self._sending), EXIT_WAIT_S - waited_s)
            _lose(self._size + self._sending, "the process ended before the backend took them")
            self._waiting, self._size, self._sending = {}, 0, 0
            self._ending.clear()  # A server's shutdown may be followed by more work.
        writer.flush(EXIT_WAIT_S)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            self._ending.wait(GATHER_S)
            self._send_guarded()

    def _send_guarded(self) -> None:
        with guard("sending runs over OTLP"), suppress(StoreUnavailable), own_arithmetic():
            self._send_due()
        self._settle(self._sending, "its run could not be read")

    def _send_due(self) -> None:
        destination = conf.current().otlp_output
        with self._changed:
            now = steady()
            due = [run for run in self._waiting.values() if self._is_due(run, now)]
        if not due:
            return
        store_id, unfinished = _consult_store([run.root for run in due if not self._is_overdue(run, now)])
        roots = self._take(due, unfinished)
        if destination is None:  # The setting has changed.
            self._settle(self._sending)
            return
        resource = {"service.name": destination.service, STORE_ID: store_id}
        for spans in _requests(self._unsent(roots, destination)):
            self._deliver(destination, Group(resource, "warlock", spans))

    def _is_overdue(self, run: _Waiting, now: float) -> bool:
        return self._ending.is_set() or now - run.at > UNFINISHED_HOLD_S

    def _is_due(self, run: _Waiting, now: float) -> bool:
        return not run.held or self._is_overdue(run, now)

    def _take(self, due: list[_Waiting], unfinished: set[str]) -> list[Node]:
        roots = []
        with self._changed:
            for run in due:
                trace_id = run.root.span.trace_id
                if self._waiting.get(trace_id) is not run:
                    continue
                if trace_id in unfinished:
                    self._waiting[trace_id] = run._replace(held=True)
                else:
                    roots.append(self._waiting.pop(trace_id).root)
                    self._size -= run.size
                    self._sending += run.size
        return roots

    def _unsent(self, roots: list[Node], destination: Destination) -> Iterator[OtlpSpan]:
        from traces.otlp.genai import spans_of, with_attributes
        from traces.otlp.stored_content import StoredContent

        for root in roots:
            stored = StoredContent()
            for node, span in spans_of(root, destination.content):
                key = hash((span.trace_id, span.span_id))
                if key in self._sent:
                    self._settle(1)
                    continue
                self._sent[key] = None
                if len(self._sent) > REMEMBERED_SPANS:
                    self._sent.popitem(last=False)
                has_content = destination.content and node.is_call
                yield with_attributes(span, stored.attributes(node.span.span_id)) if has_content else span

    def _deliver(self, destination: Destination, group: Group) -> None:
        from traces.otlp.backend import Undelivered, post

        # A backend that is known to be down gets one try a request, so that the queue keeps moving.
        delays = [] if self._down else list(RETRY_DELAYS_S)
        while True:
            self._silent_since = self._silent_since or steady()
            try:
                rejected = post(destination, group, EXIT_WAIT_S if self._ending.is_set() else TIMEOUT_S)
            except Undelivered as error:
                if not isinstance(error.__cause__, TimeoutError):
                    self._silent_since = None
                self._down = error.retry_after_s is not None
                if not delays or error.retry_after_s is None or self._ending.is_set():
                    self._settle(len(group.spans), str(error))
                    return
                self._ending.wait(max(delays.pop(0), min(error.retry_after_s, MAX_RETRY_AFTER_S)))
            else:
                self._down, self._silent_since = False, None
                self._settle(rejected, "the backend turned them down")
                self._settle(len(group.spans) - rejected)
                return

    def _settle(self, spans: int, lost_because: str | None = None) -> None:
        with self._changed:
            spans = min(spans, self._sending)
            self._sending -= spans
            if lost_because:
                _lose(spans, lost_because)
            self._changed.notify_all()


def _lose(spans: int, reason: str) -> None:
    if spans > 0:
        hint(f"Warlock could not send spans over OTLP: {reason}")
        writer.losses[f"a span was not sent over OTLP: {reason}"] += spans
        writer.wake()


def _consult_store(roots: list[Node]) -> tuple[str, set[str]]:
    """The store's name, and the ids of the runs that are likely to go on."""
    last_calls = [
        calls[-1] for root in roots if root.span.attributes.get("implicit") and (calls := root.calls())
    ]
    with transaction() as batch:
        asking = batch.select(Handoff, "trace_id", "span_id", [call.span_id for call in last_calls])
        store_id = reported.store_id(batch)
    pending = {call.trace_id for root in roots for call in root.calls() if call.attributes.get("pending")}
    return store_id, pending | {trace_id for (trace_id,) in asking}


def _requests(spans: Iterator[OtlpSpan]) -> Iterator[list[OtlpSpan]]:
    gathered: list[OtlpSpan] = []
    characters = 0
    for span in spans:
        gathered.append(span)
        characters += sum(len(value) for value in span.attributes.values() if type(value) is str)
        if len(gathered) >= MAX_REQUEST_SPANS or characters >= MAX_REQUEST_CHARACTERS:
            yield gathered
            gathered, characters = [], 0
    if gathered:
        yield gathered


exporter = Exporter()
