import sys
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.processes import Process, run_script
from traces.store import notices

WRITE_MANY = """
import django; django.setup()
import sys, time, traces
time.sleep(max(float(sys.argv[2]) - time.time(), 0))
for number in range(60):
    with traces.run(sys.argv[1]): pass
    if number % 10 == 0: traces.flush()
"""


def write_from_four_processes(keys):
    start = time.time() + 1
    with ExitStack() as stack:
        writers = [
            stack.enter_context(Process(sys.executable, "-c", WRITE_MANY, name, start, warlock=keys))
            for name in "abcd"
        ]
        assert [writer.popen.wait(60) for writer in writers] == [0] * 4
        assert [writer.output for writer in writers] == [""] * 4


def test_four_processes_set_up_and_share_one_store(warlock):
    warlock.configure(MAX_REQUESTS=1000)
    write_from_four_processes(warlock.keys)
    assert Counter(row["name"] for row in warlock.runs(limit=1000)) == dict.fromkeys("abcd", 60)
    announced = [change.data for change in notices.after(0, 5000) if change.kind == "ai"]
    assert len(announced) == len(set(announced)) == 240


def test_four_processes_prune_to_the_limit(warlock):
    warlock.configure(MAX_REQUESTS=25)
    write_from_four_processes(warlock.keys)
    assert len(warlock.runs()) == 25


CHILDREN = """
import multiprocessing, os, sys, traces
from concurrent.futures import ProcessPoolExecutor

def work(name):
    with traces.run(name): pass

work("parent, stored"); traces.flush()
work("parent, queued")
fork = multiprocessing.get_context("fork")
with traces.run("parent, open"):
    pass
child = fork.Process(target=work, args=["process"]); child.start(); child.join()
with fork.Pool(2) as pool:
    pool.map(work, ["pool"] * 4)
with ProcessPoolExecutor(1, fork) as executor:
    executor.submit(work, "executor").result()
if os.fork() == 0:
    work("fork"); sys.exit()
os.wait()
work("parent, last")
"""


def test_forked_children_store_their_own_records_once(warlock):
    run_script(CHILDREN, warlock=warlock.keys)
    once = ["parent, stored", "parent, queued", "parent, open", "parent, last", "process", "executor", "fork"]
    assert Counter(row["name"] for row in warlock.runs()) == {**dict.fromkeys(once, 1), "pool": 4}


def test_a_run_that_is_open_at_exit_is_kept_as_cancelled(warlock):
    run_script("import traces\ntraces.run('left open').__enter__()", warlock=warlock.keys)
    assert [(row["name"], row["status"]) for row in warlock.runs()] == [("left open", "cancelled")]


@pytest.mark.parametrize("debug", [True, False])
def test_start_up_makes_no_file_or_thread(tmp_path, debug):
    script = "import threading; print(threading.active_count())"
    assert run_script(script, data_dir=tmp_path / "store", settings={"DEBUG": debug}).stdout == "1\n"
    assert list(tmp_path.iterdir()) == []


def test_the_writer_waits_on_the_kind_of_queue_that_its_thread_starts_with(warlock):
    """As when gevent patches a worker that was forked with the app loaded."""
    script = """
import queue, threading, traces
waiters = set()
class Cooperative(queue.SimpleQueue):
    def get(self, *args, **kwargs):
        waiters.add(threading.current_thread().name)
        return super().get(*args, **kwargs)
queue.SimpleQueue = Cooperative
with traces.run("late"): pass
print(traces.flush(), *waiters)
"""
    assert run_script(script, warlock=warlock.keys).stdout == "True warlock-writer\n"


def test_a_child_that_was_forked_without_the_hooks_exits_and_says_what_it_lost(warlock):
    script = """
import os, traces
from traces.store.writer import writer
writer._working.acquire()  # Only the parent has the thread.
with traces.run("lost"): pass
os.getpid = os.getppid
"""
    assert "lost the last records" in run_script(script, warlock=warlock.keys).stderr


def test_a_flush_times_out_while_the_clock_is_frozen(warlock):
    script = """
import time, traces
from traces.store.writer import writer
time.monotonic = lambda: 1.0
with writer._working:
    with traces.run("held"): pass
    print(traces.flush(timeout=0.01))
"""
    assert run_script(script, warlock=warlock.keys).stdout == "False\n"
