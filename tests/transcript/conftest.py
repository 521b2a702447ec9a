import functools

import pytest

from tests.transcript.chats import Chat
from traces import sections


@pytest.fixture(autouse=True)
def nothing_declared(monkeypatch):
    monkeypatch.setattr(sections, "tool_origins", {})
    for pool in sections.pools:
        pool.notes.clear()


@pytest.fixture
def chat(warlock, provider, openai_client):
    """Starts a `Chat`."""
    return functools.partial(Chat, provider, openai_client)
