"""The real SDKs, aimed at the scripted provider unless the settings name a server."""

from functools import cache

import openai
from django.conf import settings

from example.provider import ScriptedProvider
from example.provider.desk_script import DeskScript


@cache
def scripted_provider() -> ScriptedProvider:
    return ScriptedProvider(DeskScript(), remember=False).start()


def openai_options() -> dict:
    base_url = settings.DESK_OPENAI_URL or f"{scripted_provider().url}/v1"
    return {"base_url": base_url, "api_key": settings.DESK_OPENAI_KEY}


@cache
def openai_client() -> openai.OpenAI:
    return openai.OpenAI(**openai_options())


@cache
def anthropic_client():
    import anthropic  # Slow to import, and only one scenario needs it.

    return anthropic.Anthropic(base_url=f"http://localhost:{scripted_provider().server_port}", api_key="none")
