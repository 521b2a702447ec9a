"""The shape of a wire format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from traces.formats.neutral import Answer, Message, Prompt, Tool


@dataclass(frozen=True)
class Format:
    """The readers of one provider API. Callers go through `traces.formats.reading`, which never raises."""

    name: str
    # Where a request body keeps the lists that grow or repeat from call to call: history, tools, system.
    shared_paths: tuple[tuple[str, ...], ...]
    read_prompt: Callable[[str, bytes], Prompt | None]  # from the URL and the body; None if not a call
    read_message: Callable[[Any], Message]  # from one decoded entry of `Prompt.messages`
    read_tools: Callable[[Any], list[Tool]]  # from one decoded entry of `Prompt.tools`
    read_answer: Callable[[bytes, str], Answer]  # from a 2xx body, decompressed, and its content type
