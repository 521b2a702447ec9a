"""Runs `warlock` from the checkout, as its own process."""

import sys
from contextlib import contextmanager

from tests.support.processes import run
from tests.support.servers import Server
from tests.support.waiting import free_port

WARLOCK = (sys.executable, "-m", "devtools.cli")


def warlock_command(*args, **options):
    return run(*WARLOCK, *args, **options)


@contextmanager
def listening(*args, program=WARLOCK, **options):
    """`warlock serve` or `warlock proxy` on a free port."""
    port = free_port()
    with Server(*program, *args, "--port", port, port=port, **options) as server:
        server.wait_for_output("Warlock dashboard:")
        yield server


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def store_options(warlock):
    """The options that name the `warlock` fixture's store."""
    database = warlock.keys.get("DATABASE")
    return ["--database", url_of(database)] if database else ["--data-dir", str(warlock.data_dir)]


def url_of(database):
    return "postgresql://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**database)
