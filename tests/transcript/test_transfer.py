"""Export, import, and rebuilding the indexes."""

import gzip
import json
import math
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.transcript.chats import calls, conversations, items, only_conversation
from tests.transcript.damage import damaged_export, read_in_every_way
from tests.transcript.sample import hold_sample
from traces.ingest.log import content
from traces.store.batch import transaction
from traces.store.log import pruning, rows, search, writes
from traces.transcript import exports
from traces.transcript.events import KINDS

VERSION_1 = Path(__file__).parent / "version_1/export.json"
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture
def exported(warlock, provider, openai_client):
    hold_sample(provider, openai_client)
    return export(warlock, only_conversation(warlock)["id"])


def export(warlock, id):
    return warlock.fetch(f"/api/conversations/{id}/export").content


def send(warlock, data):
    return warlock.send("POST", "/api/conversations/import", data=data, content_type="application/json")


def test_an_import_reads_as_the_original_did_and_exports_the_same_bytes(warlock, exported):
    before, calls_before = only_conversation(warlock), calls(warlock)
    assert {item["kind"] for item in items(before)} == set(KINDS.values())
    warlock.send("DELETE", "/api/conversations")
    assert send(warlock, exported).json() == {"id": before["id"]}
    assert (only_conversation(warlock), calls(warlock)) == (before | {"imported": True}, calls_before)
    assert export(warlock, before["id"]) == exported


def test_every_event_gives_a_row_and_survives_export_however_it_is_changed(warlock, exported):
    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def check(data):
        document = json.loads(exported) | {"later": data.draw(JSON)}
        log = document["events"]
        values = [value for event in log for value in event["payload"].values()]
        for _ in range(data.draw(st.integers(1, 6))):
            event = log[data.draw(st.integers(0, len(log) - 1))]
            target = (
                event["payload"]
                if isinstance(event.get("payload"), dict) and data.draw(st.booleans())
                else event
            )
            name = data.draw(st.sampled_from([*target, "later"]))
            kinds = st.sampled_from([*KINDS.values(), "later"])
            target[name] = json.loads(
                json.dumps(data.draw(kinds if name == "kind" else JSON | st.sampled_from(values)))
            )
        log.insert(data.draw(st.integers(0, len(log))), log[data.draw(st.integers(0, len(log) - 1))])
        del log[data.draw(st.integers(0, len(log) - 1))]
        with transaction() as batch:
            pruning.clear(batch)
        id = send(warlock, json.dumps(document)).json()["id"]
        found = items(only_conversation(warlock))
        assert [item["kind"] for item in found] == [event["kind"] for event in log]
        assert json.loads(export(warlock, id)) == document
        assert warlock.get("/api/search", q="oslo")["complete"]
        for item in found:
            if item["kind"] == "request" and not item.get("unreadable") and item["spanId"].isalnum():
                assert warlock.get(f"/api/calls/{item['spanId']}")["conversationId"] == id
                assert warlock.fetch(f"/api/calls/{item['spanId']}/request").status_code in (200, 409)

    check()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_an_export_is_the_same_however_an_editor_or_a_shell_saved_it(warlock, encoding):
    original = VERSION_1.read_bytes()
    saved = json.dumps(json.loads(original), indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    id = send(warlock, saved.encode(encoding)).json()["id"]
    assert json.loads(export(warlock, id)) == json.loads(original)


def test_a_damaged_export_is_refused_or_opens_everywhere(warlock):
    statuses = set()
    for chance in map(random.Random, range(7)):
        with transaction() as batch:
            pruning.clear(batch)
        statuses.add((response := send(warlock, damaged_export(VERSION_1.read_bytes(), chance))).status_code)
        if response.status_code == 200:
            read_in_every_way(warlock, response.json()["id"], chance)
            assert send(warlock, export(warlock, response.json()["id"])).json()["alreadyStored"]
    assert 200 in statuses and statuses <= {200, 400}


@pytest.mark.parametrize("count", [10**400, -1])
def test_an_answer_with_an_impossible_token_count_is_kept_as_unreadable(warlock, count):
    document = json.loads(VERSION_1.read_bytes())
    answer = next(event for event in document["events"] if event["kind"] == "answer")
    answer["payload"]["usage"]["total"] = count
    next(e for e in document["events"] if e["kind"] == "compaction")["payload"]["decision"]["inputTokens"] = (
        count
    )
    id = send(warlock, json.dumps(document)).json()["id"]
    assert items(only_conversation(warlock), "answer")[0]["unreadable"]
    assert warlock.fetch("/traces").status_code == warlock.fetch(f"/traces/{id}").status_code == 200


def test_a_body_that_fails_its_hash_is_flagged_and_harms_no_other_conversation(warlock, chat):
    chat("Be brief.").say("Pay Alice")
    exported = export(warlock, only_conversation(warlock)["id"])
    warlock.send("DELETE", "/api/conversations")
    forged = exported.replace(b"Alice", b"Mallory").replace(b"brief", b"rude")
    id = send(warlock, forged).json()["id"]
    chat("Be brief.").say("Pay Alice")
    (damaged,), (sound,) = (calls(warlock, found) for found in conversations(warlock))
    assert [(message["verified"], message["text"]) for message in damaged["messages"]] == [(False, "")] * 2
    assert (damaged["damaged"], sound["messages"][0]["text"]) == (["sections"], "Pay Alice")
    assert warlock.fetch(f"/api/calls/{damaged['spanId']}/request").status_code == 409
    assert "Mallory" not in json.dumps([conversations(warlock), warlock.get("/api/search", q="pay")])
    assert export(warlock, id) == forged


def test_a_key_that_an_export_holds_is_masked_on_import(warlock, chat, monkeypatch):
    key = "sk-proj-" + "Zx9Q" * 12
    with monkeypatch.context() as older_release:
        older_release.setattr(content, "mask_json", lambda raw, **options: raw)
        older_release.setattr(content, "_mask_prompt", str)
        chat(f"Older {key}").say(f"Older {key}", key)
        document = json.loads(export(warlock, only_conversation(warlock)["id"])) | {"note": key}
    document["events"].append({"kind": "later", "payload": key})
    document["bodies"]["0" * 32] = key
    warlock.send("DELETE", "/api/conversations")
    id = send(warlock, json.dumps(document)).json()["id"]
    assert key.encode() not in export(warlock, id)
    [call] = calls(warlock)
    shown = [call["sections"][0]["text"], call["messages"][0]["text"], call["response"]["text"]]
    assert shown == ["Older [redacted]", "Older [redacted]", "[redacted]"]
    assert warlock.fetch(f"/api/calls/{call['spanId']}/request").status_code == 200
    assert send(warlock, json.dumps(document)).json()["alreadyStored"]


def test_a_body_that_was_damaged_on_disk_is_flagged(warlock, chat):
    chat().say("Hi")
    warlock.flush()
    with transaction() as batch:
        for table in ("body", "bundle"):
            batch.sql(f"UPDATE warlock_{table} SET data = %s", [b"not compressed"])
    [call] = calls(warlock)
    assert (call["messages"][0]["verified"], call["response"]["verified"]) == (False, False)


def test_a_bad_or_repeated_import_gets_a_clear_answer_and_changes_nothing(warlock, exported, monkeypatch):
    before, document = conversations(warlock), json.loads(exported)
    assert send(warlock, exported).json()["alreadyStored"]
    refusals = [
        (exported[:-20], 400, "not valid JSON"),
        (exported.decode().encode("cp1252"), 400, "another encoding"),
        (exported[: exported.index("°".encode()) + 1], 400, "cut short"),
        (gzip.compress(exported), 400, "compressed"),
        (b"--edge\r\n\r\n" + exported, 400, "form upload"),
        ([], 400, "not a Warlock export"),
        (document | {"format": 2}, 400, "format 2"),
        (document | {"id": "a/b"}, 400, '"id"'),
        (document | {"events": []}, 400, '"events"'),
        (document | {"events": [{"kind": "x"}, 7]}, 400, "Event 2"),
        (document | {"bodies": {"x": "y"}}, 400, '"bodies"'),
        (document | {"events": document["events"][1:]}, 409, "already stored"),
        (exported + b" " * 100_000, 413, "at most"),
    ]
    monkeypatch.setattr(exports, "MAX_IMPORT_BYTES", 100_000)
    for data, status, words in refusals:
        response = send(warlock, data if isinstance(data, bytes) else json.dumps(data))
        assert (response.status_code, words in response.json()["error"]) == (status, True)
    assert conversations(warlock) == before


def test_every_index_is_rebuilt_from_the_log(warlock, exported, chat, monkeypatch):
    monkeypatch.setattr(search, "INDEXING_S", math.inf)  # Or a stalled machine would leave chunks unmade.
    send(warlock, json.dumps(json.loads(exported) | {"id": "copy"}))
    talk = chat()
    talk.say("Hi from Oslo")

    def snapshot():
        read = [conversations(warlock), warlock.get("/api/search", q="oslo")]
        columns = {
            "conversation": "id, session_id, is_imported, is_single, trace_count, touched_at, data",
            "link": "key, conversation, call",
            "chunk": "oldest, newest, texts, mentions",
        }
        return read, {
            table: sorted(rows.select(f"SELECT {names} FROM warlock_{table}"))
            for table, names in columns.items()
        }

    before = snapshot()
    assert all(before[1].values())
    with transaction() as batch:
        for table in before[1]:
            batch.sql(f"DELETE FROM warlock_{table}")
    assert conversations(warlock) == []
    with transaction() as batch:
        writes.rebuild(batch)
    assert snapshot() == before
    talk.say("More")
    assert conversations(warlock)[-1]["callCount"] == 2


def test_the_commas_in_what_was_recorded_do_not_keep_an_export_out(warlock, chat, monkeypatch):
    monkeypatch.setattr(exports, "MAX_VALUES", 1000)
    chat().say("1," * 5000)
    exported = export(warlock, only_conversation(warlock)["id"])
    warlock.send("DELETE", "/api/conversations")
    assert send(warlock, json.dumps(json.loads(exported) | {"later": [1] * 5000})).status_code == 413
    assert send(warlock, exported).status_code == 200
