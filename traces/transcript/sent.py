"""What one call sent, in the form in which calls are compared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from traces.formats import reading
from traces.formats.jsontext import REFUSALS, dumps, loads, split_array
from traces.formats.neutral import Message, Tool
from traces.transcript.events import Hash, Payload
from traces.transcript.history import identity
from traces.transcript.provenance import Section
from traces.transcript.wire import History

T = TypeVar("T")

_GROUPS = (
    *("generationConfig", "generation_config", "toolConfig", "tool_config"),  # Gemini
    *("inferenceConfig", "additionalModelRequestFields"),  # Bedrock
    "options",  # Ollama
)

hash_of = xxh3_128_hexdigest
# Gives the bodies of those hashes. One that is missing, or fails its hash, is left out.
Fetch = Callable[[Iterable[str]], Mapping[str, bytes]]


class Field(Payload):
    path: tuple[str, ...]
    body: Hash | None = None
    holds: History | None = None


class Setup(Payload):
    """A body that names all of a request but its messages. Most calls share it with the one before."""

    envelope: Hash
    sections: Hash
    tools: Hash
    parameters: Hash
    fields: list[Field] = []
    url: str | None = None
    headers: dict[str, str] = {}
    tool_origins: dict[str, str] = {}
    unreadable: str | None = None


class Mark(msgspec.Struct, frozen=True, gc=False):
    """One message, without its content."""

    hash: str
    identity: bytes  # the same however it is spelt; empty for one of thinking alone
    role: str


@dataclass
class Sent:
    """Masked. A part that failed its hash is None."""

    format: str
    model: str | None
    setup: Setup | None
    sections: Sequence[Section] | None
    tools: Sequence[Tool] | None
    parameters: Mapping[str, Any] | None
    marks: list[Mark]
    is_partial: bool  # the server holds the earlier history

    def __post_init__(self) -> None:
        self.parameters = self.parameters and ungrouped(self.parameters)
        self.hashes = [mark.hash for mark in self.marks]
        self.in_prompt = prompt_indexes(mark.role for mark in self.marks)


def ungrouped(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each parameter under its own name, also where the provider wraps them in one object."""
    found = dict(parameters)
    for name in _GROUPS:
        if isinstance(group := found.get(name), dict) and found.keys().isdisjoint(group):
            found |= found.pop(name)
    return found


def prompt_indexes(roles: Iterable[str]) -> list[int]:
    """The messages that make the system prompt. One added after the model has spoken is history."""
    found = []
    for index, role in enumerate(roles):
        if role == "assistant":
            break
        if role == "system":
            found.append(index)
    return found


def mark_of(hash: str, message: Message | None) -> Mark:
    if message is None:
        return Mark(hash, hash.encode(), "unknown")
    if message.role == "system":
        return Mark(hash, xxh3_128_digest(dumps([part.text for part in message.parts])), "system")
    return Mark(hash, identity(message), message.role)


def read_tools(format: str, body: bytes) -> list[Tool]:
    return [tool for raw in split_array(body) or [] for tool in reading.read_tools(format, raw)]


def parse(body: bytes | None, shape: type[T]) -> T | None:
    """A body as that shape, or None if it is missing or of another."""
    try:
        return None if body is None else msgspec.convert(loads(body), shape)
    except REFUSALS:
        return None


def read_setup(
    format: str, hash: str, fetch: Fetch
) -> tuple[Setup | None, list[Section] | None, list[Tool] | None, dict[str, Any] | None]:
    """A stored setup, with its sections, tools and parameters."""
    setup = parse(fetch([hash]).get(hash), Setup)
    if setup is None:
        return None, None, None, None
    bodies = fetch([setup.sections, setup.tools, setup.parameters])
    is_list = parse(bodies.get(setup.tools), list) is not None
    return (
        setup,
        parse(bodies.get(setup.sections), list[Section]),
        read_tools(format, bodies[setup.tools]) if is_list else None,
        parse(bodies.get(setup.parameters), dict[str, Any]),
    )
