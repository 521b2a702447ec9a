import socket

import pytest

import traces
from tests.cli.commands import listening, store_options, url_of, warlock_command
from tests.support.processes import run_script

ONE_RUN = "import traces\nwith traces.run('elsewhere'): pass"


def test_it_shows_an_apps_records_live_and_keeps_the_apps_limits(warlock):
    warlock.configure(MAX_REQUESTS=300)
    for _ in range(250):
        with traces.run("early"):
            pass
    traces.flush()
    broken = {"DJANGO_SETTINGS_MODULE": "no.such.module"}
    with listening("serve", *store_options(warlock), env=broken) as server, server.events() as events:
        assert "<title>" in server.http.get("/", follow_redirects=True).text
        assert server.http.get("/other").status_code == 404
        assert server.http.get("/", headers={"Host": "rebound.test"}).status_code == 404
        with traces.run("late") as span:
            pass
        assert events.next("ai").data["traceId"] == span.trace_id
        assert server.requests() == []
        assert server.stop(timeout=15) == 0
        assert "Traceback" not in server.output
    assert len(warlock.runs(limit=300)) == 251


def test_it_serves_a_postgresql_store_with_settings_of_its_own(postgres_database, tmp_path):
    run_script(ONE_RUN, warlock={"DATABASE": postgres_database})
    keys = ["--set", "path=/debug/", "--set", "DASHBOARD_HOSTS = a.test, B.test"]
    with listening("serve", "--database", url_of(postgres_database), *keys, cwd=tmp_path) as server:
        assert f"{server.url}/debug\n" in server.output
        [run] = server.http.get("/debug/api/ai", headers={"Host": "b.test"}).json()["runs"]
    assert run["name"] == "elsewhere"
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_a_clear_failure(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = warlock_command("serve", "--port", taken.getsockname()[1], check=False, cwd=tmp_path)
    assert done.returncode == 1
    assert "Address already in use. Change --port" in done.stderr


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (["--set", "MAX_TRACES=1"], "Settings page"),
        (["--set", "PRICES=cheap"], "PRICES has a wrong value"),
        (["--set", "COLOUR=red"], "one of these keys"),
        (["--database", "mysql://me:hunter2@localhost/x"], "Write it as postgresql://"),
        (["--database", "postgresql:///x", "--data-dir", "."], "either"),
    ],
)
def test_wrong_options_are_usage_errors(options, fix, tmp_path):
    done = warlock_command("serve", *options, check=False, cwd=tmp_path)
    assert (done.returncode, fix in done.stderr, "hunter2" in done.stderr) == (2, True, False)
