"""Fixtures for the scripted provider and the real SDKs aimed at it."""

import pytest

from example.provider import ScriptedProvider
from tests.hostapp import sdks


@pytest.fixture(scope="session", autouse=True)
def provider_server():
    """The one provider. `OpenAI()` and `Anthropic()` reach it by default, in subprocesses too."""
    with ScriptedProvider() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        patch.setenv("ANTHROPIC_BASE_URL", server.url)
        patch.setenv("OPENAI_API_KEY", "scripted")
        patch.setenv("ANTHROPIC_API_KEY", "scripted")
        yield server


@pytest.fixture
def provider(provider_server):
    provider_server.reset()
    yield provider_server
    provider_server.reset()


@pytest.fixture
def openai_client(provider):
    return sdks.openai_client()


@pytest.fixture
def anthropic_client(provider):
    return sdks.anthropic_client()


@pytest.fixture
async def async_openai_client(provider):
    import openai

    async with openai.AsyncOpenAI() as client:
        yield client


@pytest.fixture
async def async_anthropic_client(provider):
    import anthropic

    async with anthropic.AsyncAnthropic() as client:
        yield client


@pytest.fixture
def anyio_backend():
    return "asyncio"
