"""Stores and exports from `tools/make_fixtures.py`: the first release's at the top, and later ones by name."""

import gzip
import json
import sys
from pathlib import Path

import pytest

import traces
from tests.support.processes import AS_A_USER, run
from tests.transcript.chats import WEATHER, calls, changes, endings, items, only_conversation
from traces import conf
from traces.store import requests
from traces.store.log import conversations, rows
from traces.store.request_filters import RecordFilter

FOLDER = Path(__file__).parent / "version_1"
RELEASES = sorted(file.parent for file in FOLDER.rglob("export.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def old_store(warlock, tmp_path, release):
    (folder := tmp_path / "old").mkdir()
    (folder / "warlock.sqlite3").write_bytes(gzip.decompress((release / "warlock.sqlite3.gz").read_bytes()))
    warlock.configure(DATA_DIR=folder, DATABASE=None, TRACE_RETENTION_DAYS=36_500)


@pytest.fixture
def old_export(warlock, release):
    export = (release / "export.json").read_bytes()
    warlock.send("POST", "/api/conversations/import", data=export, content_type="application/json")


@pytest.mark.parametrize("source", ["old_store", "old_export"])
def test_it_reads_as_it_did(warlock, request, release, source):
    request.getfixturevalue(source)
    conversation, (first, _, last) = only_conversation(warlock), calls(warlock)
    assert [trace["model"] for trace in conversation["traces"]] == ["gpt-a", "gpt-b"]
    assert endings(conversation) == [("completed", 2), ("incomplete", 1)]
    assert not any(item.get("unreadable") for item in items(conversation))
    assert [(item["text"], item["consent"]) for item in items(conversation, "tool-result")] == [
        ("-3 °C", "approved")
    ]
    assert first["sections"] == [{"text": "Be brief.", "origin": "project", "label": "style"}]
    assert (first["cost"], changes(last)) == (
        0.00002,
        [("model-changed", "gpt-b"), ("messages-dropped", None)],
    )
    assert warlock.get(f"/api/calls/{first['spanId']}/request") == {
        "model": "gpt-a",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Weather in Oslo?"},
        ],
        "tools": [WEATHER],
    }
    assert warlock.get(f"/api/conversations/{conversation['id']}/export") == json.loads(
        (release / "export.json").read_bytes()
    )


def test_the_old_store_takes_new_calls(warlock, old_store, chat):
    with traces.run("later", session_id="sample"):
        chat().say("Weather in Oslo?")
    assert [run["name"] for run in warlock.runs()] == ["later", "take order", "forecast"]
    assert calls(warlock)[-1]["position"] == 4


def test_the_old_stores_request_opens_whole(warlock, old_store):
    [row] = warlock.requests()
    request = warlock.request(row["id"])
    assert (request["path"], [run["toolCalls"] for run in request["runs"]]) == ("/orders/", [1])
    assert [query["sql"] for query in request["queries"]] == ["SELECT %s"]
    assert (request["logs"][0]["message"], request["mails"][0]["subject"]) == ("Low on tents", "Your order")
    assert "Low on tents" in warlock.fetch(f"/requests/{row['id']}").text


def test_the_old_store_is_counted_and_searched(warlock, old_store):
    assert warlock.get("/api/requests", path="orders", limit=0)["total"] == 1
    assert warlock.get("/api/search", q="be brief")["hits"][0]["role"] == "system"


@pytest.mark.parametrize("release", [FOLDER])
def test_the_old_store_is_read_without_an_upgrade(warlock, old_store, monkeypatch):
    monkeypatch.setattr(conf, "role", "reader")
    assert requests.page(RecordFilter(method="GET"), 0)[0] + RecordFilter(method="POST").count() == 1
    [row] = requests.listing(RecordFilter(text="orders"))
    assert requests.detail(row["id"])["runs"] and conversations.listing()["total"]
    assert rows.select("SELECT name FROM warlock_migration") == [("0001_initial",)]


@pytest.mark.parametrize("release", [FOLDER])
def test_the_old_store_is_shown_whole_from_a_read_only_folder(warlock, old_store):
    script = """
import django; django.setup()
import re
from django.test import Client
get = Client(headers={"Host": "localhost"}).get
waiting, seen = ["/__warlock/", "/__warlock/search?q=brief"], set()
while waiting:
    if (shape := re.sub("[0-9a-f]{8,}|=[^&]*", "", path := waiting.pop())) not in seen:
        seen.add(shape)
        assert (page := get(path)).status_code == 200, path
        waiting += re.findall('(?:href|data-load)="(/__warlock/(?!static)[^"#&]*)"', page.text)
print({"/__warlock/routes", "/__warlock/usage", "/__warlock/calls/"} <= seen)
print(len(get("/__warlock/api/ai").json()["runs"]), len(get("/__warlock/api/search?q=brief").json()["hits"]))
import os; os._exit(0)  # The writer would go on trying for some seconds.
"""
    for path in (*warlock.data_dir.iterdir(), warlock.data_dir):
        path.chmod(0o500)
    done = run(*AS_A_USER, sys.executable, "-c", script, warlock=warlock.keys)
    warlock.data_dir.chmod(0o700)
    assert done.stdout.splitlines() == ["True", "2 1"]
