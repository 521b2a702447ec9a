"""Damaged requests and responses, for the seeded property test and for longer fuzzing."""

import msgspec

from tests.formats.wire import encoded
from traces.formats import reading
from traces.formats.jsontext import dumps
from traces.formats.neutral import Answer, Message

ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1.5,
    10**30,
    float("nan"),
    "",
    "x\ud83d\x00",
    "7",
    [],
    [None],
    [[1]],
    {},
    {"type": []},
)
ODD_BYTES = (b"\n", b"\r", b"\n\n", b'"', b"\\", b"[", b"}", b",", b"\xff", b"\x00", b"data: ", b"\\ud83d")


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])


def reshaped(value, chance):
    """A copy with a few values replaced by odd ones or by others from the same document, or removed."""
    copy = msgspec.msgpack.decode(msgspec.msgpack.encode(value))
    slots = list(_slots(copy))
    donors = [holder[key] for holder, key in _slots(value)]
    for holder, key in chance.sample(slots, min(len(slots), chance.randint(1, 4))):
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = chance.choice(chance.choice((ODD_VALUES, donors)))
    return copy


def garbled(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(data))
        data = data[:at] + chance.choice(ODD_BYTES) + data[at + chance.choice((0, 1, 30, len(data))) :]
    return data


def check_answer(format, body, status=200):
    """The result must fit its declared types and encode as strict JSON."""
    answer = reading.read_answer(format, status, "", body)
    msgspec.json.decode(msgspec.json.encode(answer), type=Answer)
    assert 0 <= (answer.first_token_offset or 0) <= len(body)
    return answer


def check_prompt(format, url, body):
    if prompt := reading.read_prompt(format, url, encoded(body)):
        messages = prompt.system + [reading.read_message(format, raw) for raw in prompt.messages]
        assert msgspec.json.decode(msgspec.json.encode(messages), type=list[Message]) == messages
        msgspec.json.decode(
            dumps([prompt.parameters, [reading.read_tools(format, raw) for raw in prompt.tools]])
        )
        msgspec.convert([prompt.model, prompt.previous_response_id, prompt.server_state], list[str | None])
