"""What Windows lacks or refuses, taken away on this system too."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.processes import run_script
from traces.store.connection import session
from traces.store.errors import StoreUnavailable
from traces.times import as_datetime


def test_an_app_is_recorded_where_no_process_can_fork(warlock):
    script = """
import os
del os.fork, os.register_at_fork
import django; django.setup()
from django.test import Client
import traces.otlp.output, devtools.jobs.tasks
print(Client(headers={"host": "localhost"}).get("/named-run/spawned/").status_code)
"""
    assert run_script(script, setup=False, warlock=warlock.keys).stdout == "200\n"
    assert [run["name"] for run in warlock.runs()] == ["spawned"]


def test_run_waits_for_a_command_that_cannot_replace_it():
    script = """
import os, runpy, signal, sys, types
from devtools.cli.commands import run
run.sys = types.SimpleNamespace(**vars(sys) | {"platform": "win32"})
del os.execvpe, signal.SIGPIPE
runpy.run_module("devtools.cli", run_name="__main__")
"""
    command = "import os, sys; os.kill(os.getppid(), 2); print('WARLOCK_RUN' in os.environ); sys.exit(7)"
    done = run_script(script, "run", sys.executable, "-c", command, setup=False, check=False)
    assert (done.returncode, done.stdout) == (7, "True\n")


def test_a_damaged_store_that_cannot_be_renamed_says_what_to_do(warlock, tmp_path, monkeypatch):
    def refuse(path, target):
        raise PermissionError("The file is in use.")

    (folder := tmp_path / "damaged").mkdir()
    (folder / "warlock.sqlite3").write_bytes(damage := b"\xa5" * 8192)
    warlock.configure(DATA_DIR=folder, DATABASE=None)
    with monkeypatch.context() as windows:
        windows.setattr(Path, "rename", refuse)
        with pytest.raises(StoreUnavailable, match=r"is damaged.*Stop the app"), session():
            pass
        assert (folder / "warlock.sqlite3").read_bytes() == damage


@pytest.mark.parametrize("year", [1900, 2027, 9000])
def test_a_time_of_any_year_has_a_date(year):
    moment = datetime(year, 3, 1, 12, 30, 15, 250_000, UTC)
    assert as_datetime(moment.timestamp()) == moment
