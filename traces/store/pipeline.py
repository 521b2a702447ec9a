"""What the writer's thread does with a batch of jobs: prepare, write, prune, and survive any of it failing."""

import time
from collections import Counter

from traces.otlp.output import exporter
from traces.safety import hint, report
from traces.store import retention, run_writes, running, status
from traces.store.batch import Batch, transaction
from traces.store.errors import Refused, StoreUnavailable
from traces.store.writer import Job, Write

# Pruning after every batch would take much of the writer's time, and most of it in a large store.
SWEEP_EVERY_S = 0.25
SWEEP_TIME_SHARE = 0.02

run_writes.listeners.append(exporter.offer)


class Pipeline:
    def __init__(self, losses: Counter[str]) -> None:
        self.problem: str | None = None
        self._losses = losses
        self._writes: list[Write] = []
        self._held_bytes = 0
        self._unswept = False
        self._next_sweep = 0.0
        self._heartbeat = running.Heartbeat()

    def is_waiting(self) -> bool:
        return bool(self._writes or self._unswept or self._heartbeat.is_waiting())

    def store(self, jobs: list[Job], thorough: bool) -> int:
        """Store these jobs, after any that an unavailable store held up. Returns the queue bytes freed."""
        self._held_bytes += sum(job.size for job in jobs)
        self._writes += filter(None, map(self._prepare, jobs))
        self._unswept = self._unswept or bool(self._writes)
        sweep = self._unswept and (thorough or time.monotonic() >= self._next_sweep)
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
            return job.prepare()
        except Refused as error:
            hint(f"Warlock did not record something: {error}")
            self._losses[str(error)] += 1
        except Exception as error:
            self._lose(error)
        return None

    def _lose(self, error: Exception) -> None:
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
    ) -> Exception | None:
        losses = self._losses.copy() if housekeeping else Counter()
        try:
            with transaction() as batch:
                for write in writes:
                    write(batch)
                if housekeeping:
                    self._heartbeat.beat(batch)
                    status.add_losses(batch, losses)
                if sweep:
                    self._sweep(batch)
        except StoreUnavailable:
            raise
        except Exception as error:
            return error
        self._losses -= losses
        self._unswept = self._unswept and not sweep
        return None

    def _sweep(self, batch: Batch) -> None:
        batch.settle()
        started = time.monotonic()
        retention.sweep(batch)
        self._next_sweep = started + max((time.monotonic() - started) / SWEEP_TIME_SHARE, SWEEP_EVERY_S)
