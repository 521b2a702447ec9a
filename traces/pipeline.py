"""What the writer's thread does with a batch of jobs: prepare, write, prune, and survive any of it failing."""

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

from traces.arithmetic import own_arithmetic
from traces.capture.exchange import Exchange
from traces.capture.model_calls import ModelCall
from traces.clock import steady
from traces.collecting import Collected
from traces.decisions import Decided
from traces.ingest import unfinished
from traces.ingest.calls import prepare_call
from traces.ingest.collected import prepare_collected
from traces.ingest.decisions import prepare_decision
from traces.ingest.heartbeat import Heartbeat
from traces.ingest.model_calls import prepare_reported
from traces.ingest.spans import prepare_span
from traces.otlp.output import exporter
from traces.safety import hint, report
from traces.spans import Span
from traces.store import retention, run_backlog, run_rows, status
from traces.store.batch import Batch, transaction
from traces.store.errors import Refused, StoreUnavailable
from traces.store.writer import Job, Write, writer

# Pruning after every batch would take much of the writer's time, and most of it in a large store.
SWEEP_EVERY_S = 0.25
SWEEP_TIME_SHARE = 0.02

# Any other job is a function that prepares itself.
_PREPARERS: dict[type, Callable[[Any], Write | None]] = {
    Collected: lambda collected: prepare_collected(*collected),
    Decided: prepare_decision,
    Exchange: prepare_call,
    ModelCall: prepare_reported,
    Span: prepare_span,
}

run_rows.listeners.append(exporter.offer)
writer.pollers.append(unfinished.POLLER)


class Pipeline:
    def __init__(self, losses: Counter[str]) -> None:
        self.problem: str | None = None
        self._losses = losses
        self._writes: list[Write] = []
        self._held_bytes = 0
        self._unswept = False
        self._is_thorough = False
        self._next_sweep = 0.0
        self._heartbeat = Heartbeat()

    def is_waiting(self) -> bool:
        return bool(self._writes or self._unswept or self._heartbeat.is_waiting())

    def store(self, jobs: list[Job], thorough: bool) -> int:
        """Store these jobs, after any that an unavailable store held up. Returns the queue bytes freed."""
        self._held_bytes += sum(job.size for job in jobs)
        with own_arithmetic():
            self._writes += filter(None, map(self._prepare, jobs))
        self._unswept = self._unswept or bool(self._writes)
        self._is_thorough = thorough
        sweep = self._unswept and (thorough or steady() >= self._next_sweep)
        try:
            if self._writes or sweep or self._losses or self._heartbeat.is_due():
                self._commit_isolating(sweep)
        except StoreUnavailable as error:
            self.problem = str(error)
            if not error.is_passing:
                hint(f"Warlock cannot record for now. {error}")
            return 0
        self.problem = None
        freed, self._held_bytes = self._held_bytes, 0
        return freed

    def _prepare(self, job: Job) -> Write | None:
        try:
            return _PREPARERS.get(type(job.work), operator.call)(job.work)
        except Refused as error:
            hint(f"Warlock did not record something: {error}")
            self._losses[str(error)] += 1
        except BaseException as error:  # A Rust library's panic is no `Exception`, and would end the thread.
            self._lose(error)
        return None

    def _lose(self, error: BaseException) -> None:
        report(f"storing a record ({type(error).__name__})", error)
        self._losses["a record could not be stored"] += 1

    def _commit_isolating(self, sweep: bool) -> None:
        """Commit everything at once. If that fails, commit one by one, so that a bad record is lost alone."""
        if self._try_commit(self._writes, sweep) is None:
            self._writes = []
            return
        while self._writes:
            if error := self._try_commit(self._writes[:1], housekeeping=False):
                self._lose(error)
            del self._writes[0]
        if error := self._try_commit([], sweep):
            report("the store's housekeeping", error)
            self._unswept = False

    def _try_commit(
        self, writes: list[Write], sweep: bool = False, housekeeping: bool = True
    ) -> BaseException | None:
        losses = self._losses.copy() if housekeeping else Counter()
        try:
            with own_arithmetic(), transaction() as batch:
                for write in writes:
                    write(batch)
                if housekeeping:
                    self._heartbeat.beat(batch)
                    status.add_losses(batch, losses)
                if sweep:
                    self._sweep(batch)
        except StoreUnavailable:
            raise
        except BaseException as error:
            return error
        self._losses -= losses
        self._unswept = (self._unswept and not sweep) or bool(run_backlog.owed)
        return None

    def _sweep(self, batch: Batch) -> None:
        batch.settle()
        run_backlog.catch_up(batch, at_once=self._is_thorough)
        batch.settle()
        started = steady()
        retention.sweep(batch)
        self._next_sweep = started + max((steady() - started) / SWEEP_TIME_SHARE, SWEEP_EVERY_S)
