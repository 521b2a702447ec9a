"""Redis and PostgreSQL: the servers that the environment names, else throwaway ones."""

import os
import secrets
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.environment import missing
from tests.support.processes import Process, run
from tests.support.waiting import free_port


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    if url := os.environ.get("WARLOCK_TEST_REDIS_URL"):
        yield url
        return
    if not shutil.which("redis-server"):
        missing("This test needs Redis: `apt install redis-server`, or set WARLOCK_TEST_REDIS_URL.")
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
    with Process("redis-server", *options, cwd=tmp_path_factory.mktemp("redis")) as server:
        server.wait_for_port(port)
        yield f"redis://127.0.0.1:{port}/0"


class Postgres:
    """A server on which tests may create databases."""

    def __init__(self, url):
        self.url = url

    def execute(self, sql):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql)

    @contextmanager
    def database(self, template="template0"):
        """Yield a new database as a Django settings dict, and drop it afterwards."""
        from psycopg.conninfo import conninfo_to_dict

        name = f"test_{secrets.token_hex(6)}"
        address = conninfo_to_dict(self.url)
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": name,
            **{key.upper(): address.get(key, "") for key in ("host", "port", "user", "password")},
        }
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres():
    if url := os.environ.get("WARLOCK_TEST_POSTGRES_URL"):
        yield Postgres(url)
        return
    with throwaway_postgres() as url:
        yield Postgres(url)


@pytest.fixture
def postgres_database(postgres):
    with postgres.database() as database:
        yield database


@contextmanager
def throwaway_postgres():
    programs, port = _postgres_programs(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        unprivileged = _hand_over(folder)
        options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync"]
        run(*unprivileged, programs / "initdb", *options, folder, cwd=folder)
        options = ["-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with Process(*unprivileged, programs / "postgres", *options, cwd=folder) as server:
            server.wait_for_output("ready to accept connections")
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
            server.stop(signal.SIGINT)


def _postgres_programs():
    # Debian keeps the server's programs off PATH.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        missing("This test needs PostgreSQL: `apt install postgresql`, or set WARLOCK_TEST_POSTGRES_URL.")
    return Path(initdb).resolve().parent


def _hand_over(folder):
    """PostgreSQL refuses to run as root: return the command prefix that runs it as its own user."""
    if os.geteuid() != 0:
        return []
    shutil.chown(folder, "postgres")
    return ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
