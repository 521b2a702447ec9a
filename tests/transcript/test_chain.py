from hypothesis import given
from hypothesis import strategies as st

from traces.transcript.chain import Chain, steps
from traces.transcript.events import Request


@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=12), min_size=1, max_size=6), st.randoms())
def test_every_list_is_read_back_whatever_it_was_based_on(lists, chance):
    requests = {}
    for number, hashes in enumerate(lists):
        base = chance.choice([None, *requests])
        path = steps(lists[int(base)] if base else [], hashes)
        requests[str(number)] = Request(str(number), 1, 1, "", "", (0, 0, 0), messages=path, base=base)
    chain, order = Chain(requests), chance.choices(list(requests), k=10)
    assert [chain.hashes(call) for call in order] == [lists[int(call)] for call in order]


def test_a_changed_first_message_does_not_repeat_the_rest():
    history = [str(number) for number in range(1000)]
    assert steps(["old", *history], ["new", *history, "more"]) == ["new", (1, 1001), "more"]
