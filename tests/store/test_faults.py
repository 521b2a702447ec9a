"""In each fault the app answers as usual, earlier records stay readable, and any loss is shown."""

import os
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing, contextmanager

import pytest
from django.test import override_settings

import traces
from tests.runs.factories import call, trace
from tests.support.processes import AS_A_USER, Process, run, run_script
from tests.support.waiting import eventually
from tests.transcript.tab.reading import Page
from traces.store import running, status
from traces.store import writer as writer_module
from traces.store.writer import writer

sqlite_only = pytest.mark.skipif(bool(os.environ.get("WARLOCK_TEST_DATABASE")), reason="about SQLite's files")


def record(*names):
    for name in names:
        traces.collect(trace(name, call()))


def kept(warlock):
    return sorted(row["traceId"] for row in warlock.runs())


def answers(client):
    """Of a plain view, one with SQL and a model call in a stream, and one that is missing."""
    responses = [client.get(path) for path in ("/ping/", "/calls/streamed/", "/ping")]
    return [
        (response.status_code, dict(response.headers) | {"X-Request-ID": None}, response.getvalue())
        for response in responses
    ]


@pytest.fixture
def use_app(client, db, provider):
    """A function that makes three requests and one run, and checks that they go as without Warlock."""
    with override_settings(DEBUG=False):
        usual = answers(client)

    def use():
        assert answers(client) == usual

    return use


def shown(warlock):
    return Page(warlock.fetch("/ai")).text


def store_file(warlock):
    return warlock.data_dir / "warlock.sqlite3"


@contextmanager
def opened(warlock):
    with closing(sqlite3.connect(store_file(warlock), isolation_level=None)) as database:
        yield database


@sqlite_only
def test_a_held_write_lock_delays_records_but_not_the_app(warlock, client, use_app):
    record("before")
    traces.flush()
    with opened(warlock) as other:
        other.execute("BEGIN IMMEDIATE")
        record("during")
        use_app()
        eventually(lambda: writer.problem)
        assert traces.flush(timeout=0.1) is False
        assert [row["traceId"] for row in client.get("/__warlock/api/ai").json()["runs"]] == ["before"]
        assert "Nothing is being stored" in client.get("/__warlock/ai").text
    assert ({"before", "during"} < set(kept(warlock)), len(warlock.requests())) == (True, 3)
    assert status.current().losses == {}


def test_a_full_queue_drops_counts_and_shows(warlock, use_app, monkeypatch):
    record("before")
    traces.flush()
    monkeypatch.setattr(writer_module, "MAX_QUEUED_BYTES", 20_000)
    with writer._working:
        record(*map(str, range(100)))
        use_app()
    stored = len(kept(warlock)) + len(warlock.requests())
    assert "before" in kept(warlock) and 1 < stored < 100
    assert f"{105 - stored} records were lost: the queue was full" in shown(warlock)
    warlock.send("DELETE", "/api/requests")
    assert status.current().losses == {}


def test_the_queues_size_stays_true_while_the_app_adds_to_it(warlock):
    writer.submit(lambda: writer.submit(lambda: None, size=1_000_000))
    traces.flush()
    traces.flush()
    assert writer._queued_bytes == 0


@pytest.mark.allow_faults
@pytest.mark.parametrize("stage", ["prepare", "write", "database", "panic in prepare", "panic in write"])
def test_a_poisoned_record_is_lost_alone(warlock, use_app, stage):
    def panic(*_):
        raise BaseException("as a library in Rust raises")

    poisons = {
        "panic in prepare": panic,
        "panic in write": lambda: panic,
        "prepare": lambda: 1 / 0,
        "write": lambda: lambda batch: 1 / 0,
        "database": lambda: lambda batch: batch.sql("INSERT INTO warlock_notice (kind) VALUES (NULL)"),
    }
    with writer._working:
        record("a")
        writer.submit(poisons[stage])
        record("b")
        use_app()
    assert ({"a", "b"} < set(kept(warlock)), len(warlock.requests())) == (True, 3)
    assert "1 record was lost: a record could not be stored (1)" in shown(warlock)


@sqlite_only
def test_a_deleted_data_folder_is_made_again(warlock, use_app):
    record("gone")
    traces.flush()
    shutil.rmtree(warlock.data_dir)
    use_app()
    assert (len(kept(warlock)), len(warlock.requests())) == (1, 3)
    assert (warlock.data_dir / ".gitignore").read_text() == "*\n"
    assert warlock.data_dir.stat().st_mode & 0o777 == 0o700
    assert "The store was removed, and began anew" in shown(warlock)
    warlock.send("DELETE", "/api/requests")
    assert "was removed" not in shown(warlock)


@sqlite_only
@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "pages"])
def test_a_corrupt_store_is_set_aside_and_recording_goes_on(warlock, use_app, offset):
    run_script("import traces\nwith traces.run('old'): pass", warlock=warlock.keys)
    with opened(warlock) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damaged = store_file(warlock).read_bytes()[:offset].ljust(store_file(warlock).stat().st_size, b"\xa5")
    store_file(warlock).write_bytes(damaged)

    use_app()
    assert (len(kept(warlock)), len(warlock.requests())) == (1, 3)
    [set_aside] = status.current().set_aside
    assert set_aside.read_bytes() == damaged
    assert set_aside.name in shown(warlock) and "was removed" not in shown(warlock)


@sqlite_only
def test_a_store_from_a_newer_version_is_left_untouched(warlock):
    run_script("import traces\nwith traces.run('old'): pass", warlock=warlock.keys)
    with opened(warlock) as database:
        database.execute("INSERT INTO warlock_migration VALUES ('9999_future')")
    before = store_file(warlock).read_bytes()

    done = run_script(SERVE_ONE, warlock=warlock.keys)
    assert done.stdout.splitlines() == ["{'ok': True}", "False"]
    assert "newer Warlock" in done.stderr
    assert store_file(warlock).read_bytes() == before


SERVE_ONE = """
from django.test import Client
client = Client(headers={"Host": "localhost"})
print(client.get("/ping/").json())
print(client.get("/__warlock/api/ai").json()["available"])
"""


@sqlite_only
@pytest.mark.parametrize("ending", ["", "traces.flush(); os._exit(0)"], ids=["closed", "killed"])
def test_a_store_that_became_read_only_is_still_shown_and_recording_resumes(warlock, ending):
    script = """
import django; django.setup()
import pathlib, sys, traces
from django.test import Client
client = Client(headers={"Host": "localhost"})
names = lambda: [run["name"] for run in client.get("/__warlock/api/ai").json()["runs"]]
with traces.run("new"): print(client.get("/ping/").json())
while "Nothing is being stored" not in client.get("/__warlock/ai").text: pass
print(names())
for path in (folder := pathlib.Path(sys.argv[1]), *folder.iterdir()): path.chmod(0o700)
print(traces.flush(), names())
"""
    run_script(f"import os, traces\nwith traces.run('old'): pass\n{ending}", warlock=warlock.keys)
    for path in (*warlock.data_dir.iterdir(), warlock.data_dir):
        path.chmod(0o500)
    done = run(*AS_A_USER, sys.executable, "-c", script, warlock.data_dir, warlock=warlock.keys)
    assert done.stdout.splitlines() == ["{'ok': True}", "['old']", "True ['new', 'old']"]


@sqlite_only
def test_a_read_only_folder_leaves_the_app_working_and_says_what_to_do(tmp_path):
    (folder := tmp_path / "locked").mkdir(mode=0o500)
    script = f"import billiard.util, multiprocessing.util, django; django.setup()\n{SERVE_ONE}"
    done = run(*AS_A_USER, sys.executable, "-c", script, data_dir=folder / "warlock")
    assert done.stdout.splitlines() == ["{'ok': True}", "False"]
    assert "DATA_DIR" in done.stderr and done.stderr.count("lost the last") == 1


@sqlite_only
def test_recording_resumes_once_a_full_disk_has_room(warlock):
    script = """
        import resource, traces
        from tests.support.waiting import eventually
        from traces.store import runs, status
        from traces.store.writer import writer
        from django.test import Client
        client = Client(headers={"Host": "localhost"})
        def record(count):
            for _ in range(count):
                with traces.run("job", attributes={"pad": "x" * 1500}): pass
        count = lambda: runs.aggregate(runs.RunFilter())["traces"]
        record(3); traces.flush()
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        record(150)
        eventually(lambda: writer.problem)
        print(client.get("/ping/").json(), traces.flush(timeout=0.1), 3 <= count() < 153)
        print("free space" in client.get("/__warlock/ai").text)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        print(traces.flush(), count(), status.current().losses)
    """
    assert run_script(script, warlock=warlock.keys).stdout.splitlines() == [
        "{'ok': True} False True",
        "True",
        "True 153 {}",
    ]


def test_a_kill_in_mid_write_leaves_whole_records_and_closes_the_open_run(warlock, monkeypatch):
    script = """
import django; django.setup()
import time, traces
from traces.store.writer import writer
def hang(batch):
    batch.settle(); print("writing", flush=True); time.sleep(60)
with traces.run("open"):
    with traces.tool("finished"): pass
    traces.flush()
    with writer._working:
        traces.collect({"traceId": "half written", "root": {"name": "x"}})
        writer.submit(lambda: hang)
    time.sleep(60)
"""
    record("before")
    with Process(sys.executable, "-c", script, warlock=warlock.keys) as process:
        process.wait_for_output("writing")
        process.stop(signal.SIGKILL)
    assert [entry["name"] for entry in running.current()] == ["open"]
    monkeypatch.setattr(running, "DEAD_AFTER_S", 0.01)
    time.sleep(0.02)
    record("after")
    rows = {row["name"]: row for row in warlock.runs()}
    assert (len(kept(warlock)), "half written" in kept(warlock), running.current()) == (3, False, [])
    assert (rows["open"]["status"], rows["open"]["toolCalls"]) == ("incomplete", 1)


def test_a_fork_while_the_store_is_busy_loses_and_repeats_nothing(warlock):
    script = """
        import os, sys, threading, traces
        from django.test import Client
        from traces.store.writer import writer
        writing = threading.Event()
        def slowly(batch):
            batch.settle(); writing.set(); threading.Event().wait(0.3)
        with traces.run("in the batch"): pass
        writer.submit(lambda: slowly)
        writing.wait()
        with traces.run("queued"): pass
        if child := os.fork():
            os.waitpid(child, 0)
        with traces.run("parent" if child else "child"):
            print(Client(headers={"Host": "localhost"}).get("/ping/").json())
    """
    assert run_script(script, warlock=warlock.keys).stdout == "{'ok': True}\n" * 2
    assert sorted(row["name"] for row in warlock.runs()) == ["child", "in the batch", "parent", "queued"]
    assert (len(warlock.requests()), status.current().losses) == (2, {})
