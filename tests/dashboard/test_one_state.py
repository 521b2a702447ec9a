"""A record that is pruned while its page is being made shows whole, or as gone."""

import sqlite3
from contextlib import closing

import pytest
from django.db.backends.utils import CursorWrapper

from tests.transcript.sample import hold_sample
from traces.store.backend import ALIAS, FILE_NAME


@pytest.fixture
def addresses(warlock, client, provider, openai_client, db):
    warlock.configure(DATABASE=None)
    request = client.get("/ask/")["X-Request-ID"]
    run = warlock.only_run(requestId=request)["traceId"]
    hold_sample(provider, openai_client)
    talk = warlock.get("/api/conversations")["conversations"][0]["id"]
    call = warlock.get(f"/api/conversations/{talk}")["contextGrowth"][-1]["spanId"]
    return [
        *(f"{api}/requests/{request}" for api in ("", "/api")),
        *(f"/api/conversations/{talk}{part}" for part in ("", "/export")),
        *(f"/api/calls/{call}{part}" for part in ("", "/request")),
        f"/ai?requestId={request}",
        f"/api/ai/runs/{run}",
        f"/traces/{talk}",
        "/api/requests",
        "/api/conversations",
    ]


def test_a_page_shows_one_state_of_the_store(addresses, warlock, monkeypatch):
    store, full = (
        sqlite3.connect(warlock.data_dir / FILE_NAME, check_same_thread=False),
        sqlite3.connect(":memory:"),
    )
    tables = store.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'warlock%'")
    emptied = {name for (name,) in tables} - {"warlock_migration", "warlock_setting", "warlock_notice"}
    store.backup(full)
    execute, reads_left = CursorWrapper._execute, [0]

    def pruning_first(cursor, sql, *args):
        if cursor.db.alias == ALIAS and sql.lstrip().startswith("SELECT") and "sqlite_master" not in sql:
            reads_left[0] -= 1
            if reads_left[0] == 0:
                store.executescript("".join(f"DELETE FROM {table};" for table in emptied))
        return execute(cursor, sql, *args)

    def shown(address, pruned_before_read):
        warlock.flush()
        full.backup(store)
        reads_left[0] = pruned_before_read
        response = warlock.send("GET", address)
        return response.status_code, response.getvalue().partition(b"</main>")[0]

    monkeypatch.setattr(CursorWrapper, "_execute", pruning_first)
    with closing(store), closing(full):
        for address in addresses:
            whole, gone = shown(address, 0), shown(address, 1)
            assert whole != gone
            for read in (2, 3, 4):
                assert shown(address, read) in (whole, gone), (address, read)
