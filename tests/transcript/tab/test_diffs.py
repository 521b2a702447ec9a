from hypothesis import given
from hypothesis import strategies as st

from devtools.views.conversations.diffs import word_diff
from devtools.views.conversations.recorded import blocks

texts = st.lists(st.sampled_from(["a", "be", " ", "\n", "\r", ".", "語", "long words here " * 9])).map(
    "".join
)


def changed(before, after):
    return [tuple(piece) for piece in word_diff(before, after) if piece.kind in ("added", "removed")]


@given(texts, texts)
def test_the_pieces_give_both_texts_back(before, after):
    pieces = word_diff(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after


def test_only_the_changed_words_are_marked():
    assert changed("It is 12:00 now.", "It is 12:01 now.") == [("removed", "12:00"), ("added", "12:01")]
    assert changed("今日は晴れです", "今日は雨です") == [("removed", "晴れ"), ("added", "雨")]


def test_unchanged_text_is_folded_in_a_long_prompt():
    filler = "".join(f"Rule {number} holds.\n" for number in range(20_000))
    before, after = (f"{filler}Be {word}.\n{filler}" for word in ("brief", "kind"))
    pieces = word_diff(before, after)
    assert [kind for kind, _ in pieces] == ["folded", "same", "removed", "added", "same", "folded"]
    assert sum(len(text) for kind, text in pieces if kind != "folded") < 200


def test_changes_far_apart_in_a_long_prompt_stay_small():
    filler = "".join(f"Rule {number} holds.\n" for number in range(5000))
    assert changed(f"At 1:00\n{filler}Be brief", f"At 2:00\n{filler}Be kind") == [
        ("removed", "1:00"),
        ("added", "2:00"),
        ("removed", "brief"),
        ("added", "kind"),
    ]


def test_blocks_join_to_the_text():
    text = "line\n" * 5000 + "x" * 25_000
    assert "".join(blocks(text)) == text
    assert max(map(len, blocks(text))) <= 10_000
