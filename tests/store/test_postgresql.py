from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import traces
from tests.runs.factories import trace
from tests.store.test_processes import write_from_four_processes
from tests.support.servers import serve
from tests.support.waiting import eventually
from tests.transcript.sample import hold_sample
from traces.store.connection import session
from traces.store.log import rows, transfer
from traces.store.models.log import Body
from traces.store.writer import writer


@pytest.fixture
def shared(postgres_database, warlock, tmp_path):
    warlock.configure(DATABASE=postgres_database, DATA_DIR=tmp_path / "unused", MAX_REQUESTS=1000)
    return warlock


def test_two_dashboards_each_get_every_run_of_four_writers_once(shared):
    with ExitStack() as stack:
        servers = [stack.enter_context(serve(name, warlock=shared.keys)) for name in ("runserver", "uvicorn")]
        streams = [stack.enter_context(server.events()) for server in servers]
        write_from_four_processes(shared.keys)
        traces.collect(trace("last"))
        stored = sorted(row["traceId"] for row in shared.runs(limit=1000))
        for stream in streams:
            announced = [stream.next("ai").data["traceId"] for _ in range(241)]
            assert (sorted(announced), announced[-1]) == (stored, "last")
    assert not shared.data_dir.exists()


def test_the_app_is_unaffected_while_the_database_is_down_and_recording_resumes(shared, postgres, client):
    name = shared.keys["DATABASE"]["NAME"]
    traces.collect(trace("before"))
    traces.flush()
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")

    traces.collect(trace("during"))
    assert client.get("/ping/").json() == {"ok": True}
    eventually(lambda: writer.problem)
    answer = client.get("/__warlock/api/ai").json()
    assert (answer["available"], "DATABASE" in answer["message"]) == (False, True)

    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert sorted(row["traceId"] for row in shared.runs()) == ["before", "during"]


def test_deleting_content_waits_for_a_page_that_is_being_read(shared, provider, openai_client):
    hold_sample(provider, openai_client)
    id = shared.get("/api/conversations")["conversations"][0]["id"]
    whole = transfer.export(id)
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with ThreadPoolExecutor(1) as pool, session():
        assert Body.objects.exists()
        deleted = pool.submit(shared.send, "DELETE", "/api/conversations")
        eventually(lambda: rows.select(waiting))
        assert transfer.export(id) == whole
    assert (deleted.result().status_code, transfer.export(id)) == (204, None)
