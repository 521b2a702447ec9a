from hypothesis import given
from hypothesis import strategies as st

import traces
from devtools.cli.dump.messages import marks
from tests.transcript.chats import calls
from traces.transcript import chain
from traces.transcript.chain import CUT, Chain, steps
from traces.transcript.events import Request


@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=12), min_size=1, max_size=6), st.randoms())
def test_every_list_is_read_back_whatever_it_was_based_on(lists, chance):
    requests = {}
    for number, hashes in enumerate(lists):
        base = chance.choice([None, *requests])
        path = steps(lists[int(base)] if base else [], hashes)
        requests[str(number)] = Request(str(number), 1, 1, "", "", (0, 0, 0), messages=path, base=base)
    reader, order = Chain(requests), chance.choices(list(requests), k=10)
    assert [reader.hashes(call) for call in order] == [lists[int(call)] for call in order]


def test_a_changed_first_message_does_not_repeat_the_rest():
    history = [str(number) for number in range(1000)]
    assert steps(["old", *history], ["new", *history, "more"]) == ["new", (1, 1001), "more"]


def read_back(*paths):
    requests = {
        str(number): Request(str(number), 1, 1, "", "", (0, 0, 0), messages=path, base=str(number - 1))
        for number, path in enumerate(paths)
    }
    return Chain(requests).hashes(str(len(paths) - 1))


def test_only_a_list_that_repeats_itself_is_cut_and_the_mark_is_handed_on(monkeypatch):
    monkeypatch.setattr(chain, "MAX_REPEATING", 4)
    first, doubled = list("abcdef"), [(0, 6), (0, 6)]
    assert read_back(first, ["x", (1, 6), "y"]) == list("xbcdefy")
    assert read_back(first, doubled) == [*"abcdefab", CUT]
    assert read_back(first, doubled, [(0, 9), "z"]) == [*"abcdefab", CUT]
    assert read_back(first, doubled, ["x", (10, 12), "z"]) == ["x", CUT]
    assert read_back(first, doubled, [(6, 8), "z"]) == list("abz")


def test_a_cut_list_says_so_wherever_it_is_shown(warlock, chat, monkeypatch):
    monkeypatch.setattr(chain, "MAX_REPEATING", 4)
    talk = chat()
    talk.messages = [{"role": "user", "content": word} for word in "abcdef"]
    with traces.run("chat", session_id="echo"):
        talk.send()
        talk.messages = talk.messages[1:6] * 4
        talk.send()
    whole, cut = calls(warlock)
    assert [message["text"] for message in whole["messages"]] == list("abcdef")
    assert cut["messages"][-1]["restLeftOut"]
    assert "messages are left out" in warlock.fetch(f"/calls/{cut['spanId']}").text
    assert "left out" in marks(cut["messages"][-1])[0]
    assert warlock.fetch(f"/api/calls/{cut['spanId']}/request").status_code == 409
