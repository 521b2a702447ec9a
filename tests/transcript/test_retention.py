import json
import random
import time

import pytest

import traces
from tests.transcript.chats import calls, conversations, only_conversation
from traces.capture.exchange import Exchange
from traces.store import retention
from traces.store.log import pruning, rows
from traces.store.log.conversations import counts

TABLES = ("events", "body", "bundle", "holding", "import", "conversation", "link", "chunk")


def titles(warlock):
    return [conversation["title"] for conversation in conversations(warlock)]


def rows_left():
    return [table for table in TABLES if rows.select(f"SELECT 1 FROM warlock_{table} LIMIT 1")]


def files(warlock):
    return b"".join(path.read_bytes() for path in warlock.data_dir.glob("*") if path.is_file())


def test_whole_conversations_go_by_their_traces_and_a_batch_job_cannot_evict_them(warlock, chat):
    warlock.configure(MAX_TRACES=3)
    talks = {name: chat("Shared prompt.") for name in ("old", "revived", "two models")}
    for name, talk in talks.items():
        talk.say(name)
        talk.say("More", model="gpt-b" if name == "two models" else "gpt-a")
        if name == "revived":
            warlock.flush()
    talks["revived"].say("Back again")
    for number in range(6):
        chat("Shared prompt.").say(f"job {number}")
    assert titles(warlock) == ["two models", "revived", "job 3", "job 4", "job 5"]
    assert calls(warlock, conversations(warlock)[0])[0]["sections"][0]["text"] == "Shared prompt."
    assert counts() == {"conversations": 5, "traces": 6}


def test_age_counts_from_the_last_event_or_the_import(warlock, chat, monkeypatch):
    chat().say("Hi")
    document = json.loads(
        warlock.fetch(f"/api/conversations/{only_conversation(warlock)['id']}/export").content
    )
    for event in document["events"]:
        event["at"] = 1000
    warlock.send(
        "POST", "/api/conversations/import", data=document | {"id": "old"}, content_type="application/json"
    )
    assert len(warlock.get("/api/search", q="hi")["hits"]) == 2
    for days, kept in ((13.9, 2), (14.1, 0)):
        later = time.time() + days * 86_400
        monkeypatch.setattr(pruning, "time", type("Clock", (), {"time": staticmethod(lambda at=later: at)}))
        retention.sweep_soon()
        assert len(titles(warlock)) == kept
    assert rows_left() == []


def test_a_long_history_that_arrives_at_once_is_kept_and_dropped_whole(warlock, chat, provider):
    talk = chat()
    talk.messages = [
        {"role": "user", "content": f"Line {number} of {warlock.data_dir}"} for number in range(20)
    ]
    talk.send()
    talk.say("More")
    assert warlock.get(f"/api/calls/{calls(warlock)[1]['spanId']}/request") == provider.received[1].json
    assert (len(warlock.get("/api/search", q="line 1")["hits"]), "bundle" in rows_left()) == (11, True)
    retention.override_limits(max_traces=0)
    assert rows_left() == []


def test_model_traces_outlive_their_runs(warlock, chat):
    chat().say("Hi")
    warlock.send("DELETE", "/api/requests")
    assert (warlock.runs(), calls(warlock)[0]["response"]["text"]) == ([], "Fine.")


@pytest.mark.parametrize("way", ["delete", "setting", "switch"])
def test_deleted_content_is_gone_from_the_files(warlock, chat, way):
    talk = chat()
    talk.say("xyzzy plugh")
    assert warlock.get("/api/search", q="plugh")["hits"]
    assert b"plugh" in files(warlock) or "DATABASE" in warlock.keys
    if way == "delete":
        assert warlock.send("DELETE", "/api/conversations").status_code == 204
    elif way == "switch":
        retention.override_limits(record_content=False)
    else:
        warlock.configure(RECORD_CONTENT=False)
        retention.sweep_soon()
    assert (titles(warlock), rows_left(), b"plugh" in files(warlock), len(warlock.runs())) == (
        [],
        [],
        False,
        1,
    )
    talk.say("More")
    if way == "delete":
        assert [message["text"] for message in calls(warlock)[0]["messages"]] == [
            "xyzzy plugh",
            "Fine.",
            "More",
        ]
    else:
        assert (titles(warlock), len(warlock.runs())) == ([], 2)


def test_an_override_prunes_at_once_and_wins_until_it_is_reset(warlock, chat):
    for text in "abc":
        chat().say(text)
    retention.override_limits(max_traces=1)
    assert counts()["conversations"] == 1
    retention.override_limits(max_traces=None)
    chat().say("d")
    assert titles(warlock) == ["c", "d"]


def test_eight_hundred_rounds_of_a_kilobyte_take_under_five_megabytes(warlock):
    chance, history = random.Random(0), []
    for number in range(800):
        question, answer = (chance.randbytes(256).hex() for _ in range(2))
        history.append(json.dumps({"role": "user", "content": question}))
        with traces.run("chat", session_id="long"):
            reply = exchange(f'{{"model": "m", "messages": [{", ".join(history)}]}}', answer)
        history.append(json.dumps(reply))
        if number % 20 == 0:
            warlock.flush()
    assert warlock.get("/api/search", q=answer[:20])["hits"]
    assert warlock.get("/api/conversations")["conversations"][0]["callCount"] == 800
    assert len(files(warlock)) < 5_000_000


def exchange(body, answer):
    """One call, without the time that a real one of this size would take."""
    message = {"role": "assistant", "content": answer}
    call = Exchange("POST", "https://api.openai.com/v1/chat/completions")
    call.open([], body.encode())
    call.respond(200, "application/json", "")
    choices, usage = (
        [{"message": message, "finish_reason": "stop"}],
        {"prompt_tokens": 900, "completion_tokens": 90},
    )
    call.feed(json.dumps({"model": "gpt-4o", "choices": choices, "usage": usage}).encode())
    call.finish("eof")
    return message
