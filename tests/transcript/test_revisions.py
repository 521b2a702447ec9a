"""A prompt that changes a little at each call."""

import json
import random

import pytest

from tests.transcript.chats import calls, conversations, only_conversation
from traces.store.batch import transaction
from traces.store.log import pruning, rows

RULES = random.Random(0).randbytes(10_000).hex(" ", 3)


def hold_chat(chat, minutes):
    talk = chat("-")
    for minute in minutes:
        talk.messages[0]["content"] = f"Minute {minute}. {RULES}"
        talk.say(f"Question {len(talk.messages)}")


def prompts(warlock, conversation):
    sent = [warlock.get(f"/api/calls/{call['spanId']}/request") for call in calls(warlock, conversation)]
    return [request["messages"][0]["content"].removesuffix(f". {RULES}") for request in sent]


def test_it_is_stored_by_its_difference_and_read_back_whole(warlock, chat):
    minutes = [*range(20), 0, 1, 5]
    hold_chat(chat, minutes)
    conversation = only_conversation(warlock)
    assert prompts(warlock, conversation) == [f"Minute {minute}" for minute in minutes]
    assert calls(warlock)[7]["sections"][0]["text"] == f"Minute 7. {RULES}"
    tables = ("warlock_body", "warlock_holding")
    stored = sum(rows.select(f"SELECT SUM(LENGTH(data)) FROM {table}")[0][0] for table in tables)
    assert stored < 4 * len(RULES)
    exported = json.loads(warlock.fetch(f"/api/conversations/{conversation['id']}/export").content)
    assert sum(f"Minute 7. {RULES}" in body for body in exported["bodies"].values()) == 2


@pytest.mark.parametrize("dropped", [0, 1])
def test_conversations_with_the_same_prompts_outlive_each_other(warlock, chat, dropped):
    held = [[1, 2, 3], [3, 4, 2]]
    for minutes in held:
        hold_chat(chat, minutes)
    id = conversations(warlock)[dropped]["id"]
    with transaction() as batch:
        pruning.drop(batch, [id])
    assert prompts(warlock, only_conversation(warlock)) == [
        f"Minute {minute}" for minute in held[1 - dropped]
    ]
