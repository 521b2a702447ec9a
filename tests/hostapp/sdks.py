"""SDK clients for views. The environment aims them at the scripted provider.

Views import SDKs late, so that a server only pays for the ones that a test uses.
"""

from functools import cache


@cache
def openai_client():
    import openai

    return openai.OpenAI()


@cache
def anthropic_client():
    import anthropic

    return anthropic.Anthropic()
