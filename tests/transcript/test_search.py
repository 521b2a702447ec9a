import pytest

from example.provider import Answer, ToolCall
from tests.transcript.chats import calls
from traces.store import retention
from traces.store.log import chunks, rows, search


@pytest.fixture
def find(warlock):
    return lambda query, **params: warlock.get("/api/search", q=query, **params)["hits"]


def test_any_piece_of_a_prompt_an_answer_or_a_result_is_found_once(warlock, chat, find):
    talk = chat("Die Straße ist\nGROẞ.")
    asked = talk.say("東京の天気は？", Answer("", tool_calls=[ToolCall("weather", {"city": "Tokyo"})]))
    talk.give(asked, "100% humid", "Quite damp.")
    talk.say("Thanks")
    first, second, _ = (call["spanId"] for call in calls(warlock))
    expected = {
        "ist gross": ("system", first, "ist GROẞ"),
        "天気": ("user", first, "天気"),
        " OKY ": ("assistant", first, "oky"),
        "%": ("tool", second, "%"),
        "damp": ("assistant", second, "damp"),
    }
    for query, hit in expected.items():
        assert [(found["role"], found["spanId"], found["snippet"]["match"]) for found in find(query)] == [hit]
    assert find("_") == find("' OR 1") == []


def test_a_message_shared_by_conversations_is_found_in_each(warlock, chat, find, monkeypatch):
    monkeypatch.setattr(chunks, "ROWS_PER_CHUNK", 1)
    for _ in range(3):
        chat().say("x " * 100 + "needle" + " y" * 100)
        hits = find("needle")
    assert len({hit["conversationId"] for hit in hits}) == 3
    assert hits[0]["snippet"] == {"before": "…" + "x " * 40, "match": "needle", "after": " y" * 40 + "…"}
    assert find("needle", limit=1, offset=1) == hits[1:2]


@pytest.mark.parametrize("rows_per_chunk", [1, 40])
def test_a_prompt_that_changes_a_little_is_found_where_each_piece_was_new(
    warlock, chat, find, monkeypatch, rows_per_chunk
):
    monkeypatch.setattr(chunks, "ROWS_PER_CHUNK", rows_per_chunk)
    talk, filler = chat("-"), "and so on " * 200
    for minute in range(3):
        talk.messages[0]["content"] = f"Preamble {filler} it is 12:0{minute} now {filler}"
        talk.say("Time?")
        warlock.flush()
    first, _, last = (call["spanId"] for call in calls(warlock))
    assert [hit["spanId"] for hit in find("preamble")] == [first]
    [hit] = find("is 12:02 now")
    assert (hit["spanId"], hit["snippet"]["match"]) == (last, "is 12:02 now")


def test_an_empty_query_is_refused(warlock):
    assert warlock.fetch("/api/search", q=" ").status_code == 400


def indexed():
    return b"".join(rows.unpack(texts) for (texts,) in rows.select("SELECT texts FROM warlock_chunk"))


def test_the_index_follows_new_calls_and_keeps_nothing_of_a_dropped_conversation(
    warlock, chat, find, monkeypatch
):
    monkeypatch.setattr(chunks, "ROWS_PER_CHUNK", 3)
    for count in range(1, 9):
        chat().say(f"parcel no{count}.")
        assert len(find("parcel")) == count
    assert len(rows.select("SELECT 1 FROM warlock_chunk")) < 5 and b"no2." in indexed()
    retention.override_limits(max_traces=6)
    assert b"no2." not in indexed() and b"no8." in indexed()
    assert [hit["snippet"]["after"] for hit in find("parcel")] == [f" no{n}." for n in range(8, 2, -1)]


def test_a_text_that_came_again_leads_to_its_first_call(warlock, chat, find, monkeypatch):
    monkeypatch.setattr(chunks, "ROWS_PER_CHUNK", 1)
    talk = chat()
    for _ in range(3):
        talk.say("Once more")
        assert [hit["spanId"] for hit in find("once more")] == [calls(warlock)[0]["spanId"]]


def test_a_search_that_runs_out_of_time_says_so_and_the_box_indexes_ahead(warlock, chat, monkeypatch):
    chat().say("needle")
    with monkeypatch.context() as hurried:
        hurried.setattr(search, "INDEXING_S", -1)
        assert warlock.get("/api/search", q="needle") == {"hits": [], "more": False, "complete": False}
        assert "Nothing found so far" in warlock.fetch("/search", q="needle").text
    assert warlock.send("POST", "/search/prepare").status_code == 204
    assert b"needle" in indexed()
