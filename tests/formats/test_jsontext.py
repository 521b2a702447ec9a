import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from traces.formats.jsontext import MAX_DEPTH, dumps, loads, split_array, split_object

TEXTS = st.text(st.sampled_from('a"\\[]{},: \x00\n日\ud83d\ude00'), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (rb'["a\ud83d", "\ud83d\ude00", "\u0000"]', ["a\ufffd", "😀", "\x00"]),
        (b'{"\xff": [NaN, -Infinity, 1e999, 1.5]}', {"\ufffd": ["NaN", "-Infinity", "1e999", 1.5]}),
        (b"\xef\xbb\xbf[1]", [1]),
        (b"9" * 5000, "9" * 5000),
    ],
    ids=["surrogates", "numbers", "bom", "long integer"],
)
def test_what_strict_parsers_refuse_is_still_read(text, value):
    assert loads(text) == value


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 500, 20_000])
def test_nesting_past_the_limit_is_kept_as_text(depth):
    value = loads(b"[" * depth + b"]" * depth)
    for _ in range(MAX_DEPTH):
        [value] = value
    assert value == "[" * (depth - MAX_DEPTH) + "]" * (depth - MAX_DEPTH)


def test_brackets_in_strings_are_not_nesting():
    assert loads(dumps({"art": "[" * 500})) == {"art": "[" * 500}


@pytest.mark.parametrize("text", [b"", b"{", b'{"a"}', b"[1,]", b"[" * 20_000, b'"\\"' * 20_000], ids=len)
@pytest.mark.parametrize("read", [loads, split_object, split_array])
def test_anything_else_is_a_value_error(read, text):
    with pytest.raises(ValueError):
        read(text)


def test_a_value_that_holds_itself_is_written_to_a_limit():
    value = []
    value.append(value)
    assert b"nested too deeply" in dumps(value)


@seeded
@given(VALUES)
def test_output_passes_a_strict_parser(value):
    assert msgspec.json.decode(dumps(value)) == loads(dumps(value))
    assert msgspec.json.decode(dumps(read := loads(json.dumps(value).encode()))) == read


@seeded
@given(st.lists(VALUES, max_size=4))
def test_splitting_gives_the_bytes_as_sent(values):
    sent = [json.dumps(value).encode() for value in values]
    assert list(map(bytes, split_array(json.dumps(values).encode()))) == sent
    members = split_object(json.dumps(dict(enumerate(values))).encode())
    assert {int(key): bytes(raw) for key, raw in members.items()} == dict(enumerate(sent))
