"""The bounded queue between the host's threads and the one thread that stores.

The host only appends. Nothing here takes a lock on its path, so a finalizer or a signal handler may submit too.
"""

import os
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from traces import subscribers
from traces.clock import steady
from traces.forks import on_fork
from traces.safety import guard, logger
from traces.store.exits import call_at_exit

if TYPE_CHECKING:
    from traces.pipeline import Pipeline
    from traces.store.batch import Batch

MAX_QUEUED_BYTES = 128 * 1024 * 1024
MAX_BATCH = 1024  # A full batch fills whole inserts.
JOB_BYTES = 1500  # what a job weighs without its payload

TICK_S = 0.015
BUSY_TICK_S = 0.1
RETRY_S = 0.5  # while the store is unavailable
AWAKE_S = 1.0  # A polling writer needs no waking, which would cost the host a system call.
GIVE_UP_S = 10.0  # How long `flush` waits on a store that keeps failing.
EXIT_GIVE_UP_S = 2.0
SUBSCRIBER_WAIT_S = 2.0

FORKED_UNAWARES = "The server forked without Python's fork hooks. If it is uWSGI, add --lazy-apps."

# A job is prepared once, outside any transaction. Its write may run again if a transaction is rolled back.
Write = Callable[["Batch"], None]
Prepare = Callable[[], Write | None]


def brings_a_sweep() -> Write:
    """A job that writes nothing. The writer prunes after it, as after any other."""
    return lambda batch: None


class Job(NamedTuple):
    at: float
    size: int
    work: object  # what a hook captured, or a `Prepare`: see `traces.pipeline`


class Poller(NamedTuple):
    """Work that no host thread will hand over, such as a failed call whose SDK never retries it."""

    is_waiting: Callable[[], bool]
    take_due: Callable[[bool], Iterable[Job]]  # told whether someone is flushing


class Writer:
    load_pipeline: Callable[[], type["Pipeline"]]  # given by `traces`, and called on the writer's thread

    def __init__(self) -> None:
        self.pollers: list[Poller] = []
        self.before_exit: list[Callable[[], None]] = []
        self.after_drain: list[Callable[[], None]] = []
        self._reset()
        on_fork(before=self._pause, after_in_parent=self._resume, after_in_child=self._reset)

    def _reset(self) -> None:
        self.losses: Counter[str] = Counter()  # by reason, until they are added to the store's count
        self.problem: str | None = None  # why the store cannot be written at the moment
        self._jobs: deque[Job] = deque()
        self._queued_bytes = 0
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._flushes: deque[threading.Event] = deque()
        self._asleep = True
        self._unstarted = [True]
        self._thread: threading.Thread | None = None
        self._pid = 0  # of the process that started the thread
        self._working = threading.Lock()
        self._paused_by: int | None = None
        self._failing_since: float | None = None
        self._gave_up = False

    def submit(self, work: object, size: int = 0) -> None:
        """Queue a job that holds about `size` bytes. A full queue drops it, and counts that."""
        size += JOB_BYTES
        if self._queued_bytes and self._queued_bytes + size > MAX_QUEUED_BYTES:
            self.losses["the queue was full"] += 1
            return
        self._queued_bytes += size
        self._jobs.append(Job(time.time(), size, work))
        if self._asleep:
            self.wake()

    def offer(self, prepare: Prepare, size: int) -> bool:
        """Queue a job and start on it at once, for a sender who waits. False, and no loss, if it must try again."""
        if self.problem or (self._queued_bytes and self._queued_bytes + size + JOB_BYTES > MAX_QUEUED_BYTES):
            return False
        self.submit(prepare, size)
        self._bell.put(None)
        return True

    def wake(self) -> None:
        if self._asleep:
            self._asleep = False
            if self._unstarted:
                self._start()
            self._bell.put(None)

    def flush(self, timeout: float | None = None, give_up_s: float = GIVE_UP_S) -> bool:
        if self._thread in (None, threading.current_thread()):
            return not self._jobs
        if self._pid != os.getpid():  # The thread stayed in the parent, so it would never answer.
            self.problem = FORKED_UNAWARES
            return False
        started = steady()
        deadline = float("inf") if timeout is None else started + timeout
        self._flushes.append(done := threading.Event())
        self._bell.put(None)
        while not done.wait(min(0.1, max(deadline - steady(), 0))):
            now, failing_since = steady(), self._failing_since
            hopeless = failing_since and now - failing_since > give_up_s and now - started > 2 * RETRY_S
            if now >= deadline or (timeout is None and hopeless):
                return False
        subscribers.wait(min(SUBSCRIBER_WAIT_S, max(deadline - steady(), 0)))
        return True

    def drain(self) -> None:
        """Store all that is left, open work too, because the process is about to end."""
        with guard("draining at exit"):
            for callback in self.before_exit:
                callback()
            # A process may end in several ways at once, and its exit should wait on a failing store only once.
            if not self._gave_up and not self.flush(give_up_s=EXIT_GIVE_UP_S) and self.problem:
                self._gave_up = True
                logger.warning("Warlock lost the last records of this process. %s", self.problem)
            for callback in self.after_drain:
                callback()

    def _start(self) -> None:
        try:
            self._unstarted.pop()  # atomic, so one caller wins
        except IndexError:
            return
        # Made now, since gevent may have replaced threads after the import. A real queue would block them all.
        self._bell, self._pid = queue.SimpleQueue(), os.getpid()
        self._thread = threading.Thread(target=self._run, name="warlock-writer", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # No thread can start while the interpreter shuts down.
            self._thread = None
            return
        with guard("arranging to drain at exit"):
            call_at_exit(self.drain)

    def _run(self) -> None:
        pipeline: Pipeline | None = None
        delay, active_at = TICK_S, steady()
        self._bell.get()
        while True:
            self._rest(delay, idle=steady() - active_at > AWAKE_S)
            with self._working, guard("the writer"):
                pipeline = pipeline or self._make_pipeline()
                count = self._work(pipeline)
                if count or pipeline.is_waiting() or any(poller.is_waiting() for poller in self.pollers):
                    active_at = steady()
                delay = RETRY_S if self.problem else _pause_after(count)

    def _make_pipeline(self) -> "Pipeline":
        try:
            return self.load_pipeline()(self.losses)
        except Exception:  # A dependency is missing or broken, so `flush` must not wait for ever.
            self._failing_since = self._failing_since or steady()
            raise

    def _rest(self, delay: float, idle: bool) -> None:
        if idle:
            self._asleep = True
            if not (self._jobs or any(poller.is_waiting() for poller in self.pollers)):
                self._bell.get()
            self._asleep = False
        rested = 0.0
        while self._was_app_busy(0 if self._flushes and not self.problem else delay):
            rested += delay
            delay = min(2 * delay, BUSY_TICK_S - rested)

    def _was_app_busy(self, seconds: float) -> bool:
        """Wait, unless the bell rings. Work done while the app computes would take the GIL from it."""
        cpu = time.process_time()
        try:
            self._bell.get(timeout=max(seconds, 0))
        except queue.Empty:
            return seconds > 0 and time.process_time() - cpu > seconds / 2
        return False

    def _work(self, pipeline: "Pipeline") -> int:
        """Store one batch, or all that is queued if someone is flushing. Returns how many jobs were taken."""
        flushes = len(self._flushes)
        left = count = len(self._jobs) if flushes else min(len(self._jobs), MAX_BATCH)
        while True:
            jobs = [] if self.problem else [self._jobs.popleft() for _ in range(min(left, MAX_BATCH))]
            left -= len(jobs)
            if not (left or self.problem):
                jobs = self._with_due(jobs, bool(flushes))
            freed = pipeline.store(jobs, thorough=bool(flushes) and not left)
            self._queued_bytes -= freed  # Not in one statement: the host adds to it meanwhile.
            self.problem = pipeline.problem
            self._failing_since = (self._failing_since or steady()) if self.problem else None
            if self.problem:
                return 0
            if not left:
                break
        for _ in range(flushes):
            self._flushes.popleft().set()
        return count

    def _with_due(self, jobs: list[Job], flushing: bool) -> list[Job]:
        due = [job for poller in self.pollers if poller.is_waiting() for job in poller.take_due(flushing)]
        return sorted([*jobs, *due], key=lambda job: job.at) if due else jobs

    def _pause(self) -> None:
        # A child forked in the middle of a batch would inherit half-done imports and held locks.
        if self._working.acquire(timeout=2):
            self._paused_by = threading.get_ident()

    def _resume(self) -> None:
        if self._paused_by == threading.get_ident():
            self._paused_by = None
            self._working.release()


def _pause_after(jobs: int) -> float:
    """A tick for each job: a lone one shows at once, and steady traffic shares the cost of a transaction."""
    return 0 if jobs >= MAX_BATCH else min(max(jobs, 1) * TICK_S, BUSY_TICK_S)


writer = Writer()


def flush(timeout: float | None = None) -> bool:
    """Wait until all that was captured is stored and pruned.

    Returns False if `timeout` seconds passed first or, without a timeout, if the store keeps failing.
    """
    return writer.flush(timeout)
