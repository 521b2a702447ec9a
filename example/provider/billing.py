"""Token figures for scripted answers, with each provider's prompt-cache rules.

A token is taken to be four characters.
"""

import json
import re
import time
from collections import deque
from typing import Any

from example.provider.answers import Answer, Usage
from example.provider.replies import Received

CHARACTERS_PER_TOKEN = 4
MINIMUM_TOKENS = 1024
OPENAI_STEP_TOKENS = 128
LIFETIME_SECONDS = 300
IMAGE_TOKENS = 255


class Meter:
    def __init__(self) -> None:
        self._cache: deque[tuple[float, str, str]] = deque(maxlen=200)

    def usage(self, request: Received, answer: Answer) -> Usage:
        said = answer.thinking + answer.text + "".join(call.arguments_text for call in answer.tool_calls)
        measure = self._anthropic if request.is_anthropic else self._openai
        return measure(request.json, max(1, tokens(said)))

    def _openai(self, body: dict[str, Any], output: int) -> Usage:
        """Any long prefix is cached by itself, in steps of 128 tokens."""
        prompt = _flatten([*body.get("tools", []), *body["messages"]])
        earlier = self._cached(body["model"])
        shared = max((_shared_tokens(prompt, other) for other in earlier), default=0)
        self._keep(body["model"], prompt)
        cached = shared - shared % OPENAI_STEP_TOKENS if shared >= MINIMUM_TOKENS else 0
        return Usage(input=tokens(prompt), output=output, cached=cached)

    def _anthropic(self, body: dict[str, Any], output: int) -> Usage:
        """Only a prefix that ends at a `cache_control` marker is cached, and only read back whole."""
        system = body.get("system", [])
        parts = [
            *body.get("tools", []),
            *([system] if isinstance(system, str) else system),
            *body["messages"],
        ]
        ends = [end for end, part in enumerate(parts, start=1) if '"cache_control"' in json.dumps(part)]
        marked = _flatten(parts[: max(ends, default=0)])
        read = written = 0
        if tokens(marked) >= MINIMUM_TOKENS:
            earlier = self._cached(body["model"])
            read = max((tokens(other) for other in earlier if marked.startswith(other)), default=0)
            written = tokens(marked) - read
            self._keep(body["model"], marked)
        fresh = tokens(_flatten(parts)) - read - written
        return Usage(input=fresh, output=output, cached=read, cache_write=written)

    def _cached(self, model: str) -> list[str]:
        oldest = time.monotonic() - LIFETIME_SECONDS
        return [prompt for at, owner, prompt in self._cache.copy() if owner == model and at > oldest]

    def _keep(self, model: str, prompt: str) -> None:
        self._cache.append((time.monotonic(), model, prompt))


def tokens(text: str) -> int:
    return len(text) // CHARACTERS_PER_TOKEN


def _shared_tokens(one: str, other: str) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other))) // CHARACTERS_PER_TOKEN


def _flatten(parts: list[Any]) -> str:
    text = "".join(json.dumps(part, ensure_ascii=False) for part in parts)
    return re.sub(r"base64,[\w+/=]+", lambda image: image[0][-IMAGE_TOKENS * CHARACTERS_PER_TOKEN :], text)
