import functools

import pytest

from tests.transcript.chats import Chat


@pytest.fixture
def chat(warlock, provider, openai_client):
    """Starts a `Chat`."""
    return functools.partial(Chat, provider, openai_client)
