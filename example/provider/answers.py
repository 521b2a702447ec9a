"""What a model says, whatever the wire format."""

import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from example.provider.replies import Delivery


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def words(text: str) -> list[str]:
    """Split text into the pieces that a stream sends; joined, they give the text back."""
    return re.findall(r"\s*\S+|\s+$", text)


def reported(**figures: Any) -> dict[str, Any]:
    return {name: value for name, value in figures.items() if value is not None}


@dataclass(frozen=True)
class Usage:
    """Token figures, sent as given: OpenAI's `input` includes the cache figures, Anthropic's does not."""

    input: int = 10
    output: int = 5
    cached: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None


@dataclass(frozen=True)
class ToolCall:
    """A request to run a tool. Arguments given as text are sent as they are, JSON or not."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call_"))

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    @property
    def argument_pieces(self) -> list[str]:
        text = self.arguments_text
        return [text[: len(text) // 2], text[len(text) // 2 :]]


@dataclass(frozen=True)
class Answer(Delivery):
    """A model's answer, in the format that the request's path names, and streamed if it asks.

    In a stream each word is one chunk, so `cut_after=2` delivers two words in either format.
    """

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    thinking: str = ""
    usage: Usage | None = Usage()
    #: "stop", "length" and "tool_calls" are translated for Anthropic; any other word is sent as it is.
    finish: str | None = None
    #: The model that the reply names, if not the requested one.
    model: str | None = None
    #: End a stream with an error event after this many chunks.
    error_after: int | None = None

    @property
    def finish_reason(self) -> str:
        return self.finish or ("tool_calls" if self.tool_calls else "stop")
