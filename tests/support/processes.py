"""Scripts, management commands and long-running programs, each in a process of its own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.support.environment import ROOT
from tests.support.waiting import TIMEOUT, eventually, is_listening

FAULT_LINE = "Warlock fault"
# Root ignores a folder's mode unless it gives up that capability.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.geteuid() == 0 else []


def host_environment(*, data_dir=None, warlock=None, settings=None, env=None, with_warlock=True):
    """Return the environment in which a process runs the host app with these settings."""
    keys = {**(warlock or {}), **({"DATA_DIR": data_dir} if data_dir else {})}
    overrides = {**({"WARLOCK": keys} if keys else {}), **(settings or {})}
    return {
        **os.environ,
        "PYTHONPATH": str(ROOT),
        "PYTHONUNBUFFERED": "1",
        "HOSTAPP_SETTINGS": json.dumps(overrides, default=str),
        "HOSTAPP_WITHOUT_WARLOCK": "" if with_warlock else "1",
        **(env or {}),
    }


def assert_no_fault(output):
    assert FAULT_LINE not in output, f"Warlock swallowed an error in a subprocess:\n{output}"


def run(*argv, check=True, allow_faults=False, cwd=ROOT, input=None, timeout=TIMEOUT, **host):
    """Run a program to its end. `host` holds the arguments of `host_environment`."""
    done = subprocess.run(
        list(map(str, argv)),
        env=host_environment(**host),
        cwd=cwd,
        input=input,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or done.returncode == 0, f"exit code {done.returncode}\n{done.stdout}\n{done.stderr}"
    if not allow_faults:
        assert_no_fault(done.stderr)
    return done


def run_script(source, *args, setup=True, **options):
    """Run Python source as a file, after `django.setup()` unless `setup` is false."""
    prelude = "import django; django.setup()" if setup else ""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(f"{prelude}\n{textwrap.dedent(source)}")
        return run(sys.executable, script, *args, **options)


def manage(*args, **options):
    return run(sys.executable, "-m", "django", *args, **options)


class Process:
    """A program that runs until it is stopped. Leaving the `with` block stops it and all its children."""

    def __init__(self, *argv, allow_faults=False, cwd=ROOT, **host):
        self.allow_faults = allow_faults
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(
                list(map(str, argv)),
                env=host_environment(**host),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        """Standard output and standard error so far."""
        return self._log.read_text(errors="replace")

    def wait_until(self, probe):
        """Like `eventually`, but fails at once, showing the output, if the program ends first."""

        def while_running():
            ended = self.popen.poll() is not None
            result = probe()
            assert result or not ended, f"exit code {self.popen.returncode}\n{self.output}"
            return result

        return eventually(while_running)

    def wait_for_output(self, text):
        self.wait_until(lambda: text in self.output)

    def wait_for_port(self, port):
        self.wait_until(lambda: is_listening(port))

    def stop(self, signum=signal.SIGINT, timeout=TIMEOUT):
        """Signal the process group, as Ctrl-C in a terminal does, and return the exit code."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signum)
        return self.popen.wait(timeout)

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, traceback):
        self.stop(signal.SIGKILL)
        output = self.output
        self._folder.cleanup()
        # pytest shows this only for a test that failed.
        print(output[-20_000:])
        if not (self.allow_faults or error):
            assert_no_fault(output)
