"""The way in to every wire format. Whatever the bytes, the `read_` functions don't raise."""

import logging
import re
from functools import cache
from importlib import import_module

import msgspec

from traces.formats.base import Format
from traces.formats.errors import read_http_error
from traces.formats.jsontext import dumps, loads
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Message, Part, Prompt, Tool

logger = logging.getLogger("warlock.formats")

# Each format's module, imported at first use, and its name there if that is not `FORMAT`.
MODULES = {
    "anthropic": "traces.formats.anthropic",
    "bedrock-converse": "traces.formats.bedrock_converse",
    "bedrock-invoke": "traces.formats.bedrock_invoke",
    "gemini": "traces.formats.gemini",
    "gemini-embeddings": "traces.formats.embeddings:GEMINI",
    "gemini-interactions": "traces.formats.gemini_interactions",
    "ollama": "traces.formats.ollama",
    "ollama-embeddings": "traces.formats.embeddings:OLLAMA",
    "ollama-generate": "traces.formats.ollama:GENERATE",
    "openai-chat": "traces.formats.openai_chat",
    "openai-completions": "traces.formats.openai_chat:COMPLETIONS",
    "openai-embeddings": "traces.formats.embeddings:OPENAI",
    "openai-responses": "traces.formats.openai_responses",
    "opentelemetry": "traces.formats.opentelemetry",
}

# Paths such as `/messages` and `/responses` also belong to mail, SMS and survey services; these don't.
_UNMISTAKABLE = re.compile(
    r"/chat/completions|[gG]enerateContent|[eE]mbedContent|[rR]awPredict|/converse|/responses/compact"
    r"|/v1/embeddings|/openai/|//api\.(?:openai|anthropic)\.com/|//bedrock-|//generativelanguage\.|:11434/"
)


@cache
def get(name: str) -> Format:
    """The format of that name. Raises `KeyError` if there is none."""
    module, _, attribute = MODULES[name].partition(":")
    found: Format = getattr(import_module(module), attribute or "FORMAT")
    return found


def read_prompt(format: str, url: str, body: bytes) -> Prompt | None:
    """What a request asked for, or None if it is not a model call."""
    try:
        return get(format).read_prompt(url, body)
    except Exception as error:
        _note(error)
        if not _UNMISTAKABLE.search(url) and not (body.lstrip().startswith(b"{") and b'"model"' in body):
            return None
        reason = "is not valid JSON" if body else "is empty, or could not be captured"
        return Prompt(model_in(url), [], [], unreadable=f"The request body {reason}.")


def read_message(format: str, raw: bytes | msgspec.Raw) -> Message:
    """One entry of `Prompt.messages`. One that can't be read is kept as a part of kind `unreadable`."""
    try:
        return get(format).read_message(loads(raw))
    except Exception as error:
        _note(error)
        return Message("user", [Part("unreadable", bytes(raw).decode(errors="replace"))])


def read_tools(format: str, raw: bytes | msgspec.Raw) -> list[Tool]:
    """The tools in one entry of `Prompt.tools`."""
    try:
        return get(format).read_tools(loads(raw))
    except Exception as error:
        _note(error)
        return [Tool("unreadable", bytes(raw).decode(errors="replace"))]


def read_answer(format: str, http_status: int, content_type: str, body: bytes) -> Answer:
    """A decompressed response, or as much as arrived. The status is None if its end was not seen."""
    try:
        if http_status >= 300:
            return read_http_error(http_status, body)
        return _whole_characters(get(format).read_answer(body, content_type))
    except Exception as error:
        _note(error)
        return Answer(unreadable="The response body could not be parsed.")


def _whole_characters(answer: Answer) -> Answer:
    """Join the surrogate pairs that a stream split between events, and replace the halves left over."""
    try:
        msgspec.json.encode(answer)
    except UnicodeEncodeError:
        return msgspec.json.decode(dumps(answer), type=Answer)
    return answer


def _note(error: Exception) -> None:
    """A `ValueError` is a fault in the bytes. Anything else is a fault in a reader."""
    if not isinstance(error, ValueError):
        logger.debug("A wire format's reader failed", exc_info=error)
