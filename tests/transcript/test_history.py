import json

from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import Raw

from traces.formats.neutral import Prompt
from traces.formats.reading import read_message
from traces.transcript import history

texts = st.text(st.sampled_from('au/\\"\n\t\b\0\x1f\x7f é東\u2028📦'), max_size=6)


@given(
    format=st.sampled_from([*history.PLAIN_FORMATS, "bedrock-converse", "gemini"]),
    role=st.sampled_from(["user", "assistant", "system", "tool"]),
    content=texts | st.none() | st.just([{"type": "text", "text": "a"}]),
    extra=st.sampled_from([{}, {"name": "a"}]),
    ascii=st.booleans(),
    slash=st.sampled_from(["/", "\\/"]),
)
@example(format="openai-chat", role="user", content="", extra={}, ascii=False, slash="/")
@example(format="openai-chat", role="user", content="a/é", extra={}, ascii=False, slash="\\/")
@example(format="anthropic", role="assistant", content="é", extra={}, ascii=True, slash="/")
def test_a_message_has_the_identity_of_its_decoded_form(format, role, content, extra, ascii, slash):
    raw = (
        json.dumps({"role": role, "content": content, **extra}, ensure_ascii=ascii)
        .replace("/", slash)
        .encode()
    )
    history._Cache.new, history._Cache.old = {}, {}
    [entry] = history.History(format, Prompt("m", [Raw(raw)], [])).entries
    message = read_message(format, raw)
    assert (entry.identity, entry.role) == (history.identity(message), message.role)
