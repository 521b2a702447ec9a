"""Recognises a history that was sent before. Only messages that are new to this process are decoded."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec
from xxhash import xxh3_128_digest as digest

from traces.formats.jsontext import REFUSALS, dumps, loads
from traces.formats.neutral import Message, Part, Prompt
from traces.formats.reading import read_message

CACHED_MESSAGES = 20_000
MAX_REARRANGED = 64  # messages
# Those in which a role and a string of content mean just that.
PLAIN_FORMATS = ("anthropic", "ollama", "openai-chat", "openai-responses")

_sorted_json = msgspec.json.Encoder(order="sorted").encode
_OTHER_SPELLING = re.compile(rb"\\[u/]")
# Apps and SDKs drop these from the history, or rewrite them.
_UNSTABLE = ("thinking", "redacted_thinking")


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One message, without its content."""

    digest: bytes  # of its bytes as sent
    identity: bytes  # the same however it is spelt; empty for a system message, or one of thinking alone
    role: str


class _Plain(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    role: Literal["user", "assistant"]
    content: msgspec.Raw


_decode_plain = msgspec.json.Decoder(_Plain).decode


class _Cache:
    """Two generations, so that a history longer than one still hits."""

    new: dict[bytes, Entry] = {}
    old: dict[bytes, Entry] = {}


class History:
    def __init__(self, format: str, prompt: Prompt) -> None:
        self._format, self._raws = format, prompt.messages
        self._may_be_plain = format in PLAIN_FORMATS
        self._decoded: dict[int, Message] = {}
        if len(_Cache.new) > CACHED_MESSAGES:
            _Cache.new, _Cache.old = {}, _Cache.new
        known = _Cache.new.get
        self.entries = [known(key) or self._read(i, key) for i, key in enumerate(map(digest, self._raws))]
        # The messages that repeat the previous call's answer, if the history has any.
        self.reply = self._find_reply()

    def message(self, index: int) -> Message:
        """Decoded, and not masked."""
        message = self._decoded.get(index)
        if message is None:
            message = self._decoded[index] = read_message(self._format, self._raws[index])
        return message

    def added_parts(self) -> list[Part]:
        """What follows the previous answer: tool results, or the user's next words."""
        return self._parts(range(self.reply.stop, len(self.entries)))

    def key(self, answer: Sequence[Part]) -> str:
        """Names this history with its answer. The call that continues it has the same `continues`."""
        return self._key(len(self.entries), answer)

    def continues(self) -> str | None:
        return self._name(self.reply.start, self._reply_gist) if self.reply else None

    def reply_said(self) -> str | None:
        """The `said` of the previous answer, as this history has it."""
        return self._name(0, self._reply_gist) if self.reply else None

    @functools.cached_property
    def _reply_gist(self) -> bytes:
        return _gist(self.reply_parts())

    def resumes(self) -> tuple[str, range] | None:
        """Like `continues`, for a history that ends with the answer: one that was paused or cut off."""
        start = stop = len(self.entries)
        while start and self.entries[start - 1].role == "assistant":
            start -= 1
        return (
            (self._key(start, self._parts(range(start, stop))), range(start, stop)) if start < stop else None
        )

    def reply_parts(self) -> list[Part]:
        return self._parts(self.reply)

    def said(self, answer: Sequence[Part]) -> str:
        """Names an answer, whatever came before it."""
        return self._key(0, answer)

    def said_and_key(self, answer: Sequence[Part]) -> tuple[str, str]:
        """Both names, for the price of one."""
        gist = _gist(answer)
        return self._name(0, gist), self._name(len(self.entries), gist)

    def follows_results(self) -> bool:
        """Whether the previous answer comes straight after tool results."""
        return self.reply.start > 0 and self.entries[self.reply.start - 1].role == "tool"

    def rearranged(self) -> Iterator[tuple[str, list[Part]]]:
        """For an app that resends only some tool calls, or each beside its result.

        Gives the `key` that each of the last tool calls would have had alone, with all that follows it.
        """
        end = len(self.entries)
        for index in reversed(range(max(end - MAX_REARRANGED, 0), self.reply.stop)):
            if self.entries[index].role not in ("assistant", "tool"):
                return
            if index and self.entries[index - 1].role == "assistant":
                continue
            parts = self._parts(range(index, end)) if self.entries[index].role == "assistant" else []
            if first := next((part for part in parts if part.kind == "tool_call"), None):
                yield self._key(index, [first]), parts

    def _read(self, index: int, key: bytes) -> Entry:
        entry = _Cache.old.get(key) or (_plain(self._raws[index], key) if self._may_be_plain else None)
        if entry is None:
            message = self.message(index)
            entry = Entry(key, identity(message), message.role)
        _Cache.new[key] = entry
        return entry

    def _find_reply(self) -> range:
        position = len(self.entries)
        for wanted in (True, False):  # Step back over any prefill, then over what the app added.
            while position and (self.entries[position - 1].role == "assistant") is wanted:
                position -= 1
        stop = position
        while position and self.entries[position - 1].role == "assistant":
            position -= 1
        return range(position, stop)

    def _parts(self, indexes: range) -> list[Part]:
        return [part for index in indexes for part in self.message(index).parts]

    def _key(self, length: int, answer: Sequence[Part]) -> str:
        return self._name(length, _gist(answer))

    def _name(self, length: int, gist: bytes) -> str:
        return digest(b"".join([entry.identity for entry in self.entries[:length]]) + gist).hex()


def _plain(raw: msgspec.Raw, key: bytes) -> Entry | None:
    """Most messages are one text, spelt as `dumps` would spell it. Their `identity` takes no decoding."""
    try:
        message = _decode_plain(raw)
    except REFUSALS:
        return None
    text = bytes(message.content)
    if len(text) < 3 or not text.startswith(b'"') or _OTHER_SPELLING.search(text):
        return None
    return Entry(key, digest(b'["%b",%b,[]]' % (message.role.encode(), text)), message.role)


def _gist(answer: Sequence[Part]) -> bytes:
    # Apps often leave out the words that came with a tool call.
    calls = [(part.name, canonical_arguments(part)) for part in answer if part.kind == "tool_call"]
    return dumps(calls or "".join(_text(answer).split()))


def identity(message: Message) -> bytes:
    """Ignores cache markers, call ids, and whether text is a string or a list of parts."""
    if message.role == "system":
        return b""
    texts, others = [], []
    for part in message.parts:
        if part.kind == "text":
            texts.append(part.text)
        elif part.kind not in _UNSTABLE:
            others.append((part.kind, part.name, canonical_arguments(part), part.text, part.data, part.url))
    text = "".join(texts)
    return digest(dumps((message.role, text, others))) if text or others else b""


def _text(parts: Iterable[Part]) -> str:
    return "".join([part.text for part in parts if part.kind == "text"])


def canonical_arguments(part: Part) -> str | None:
    if part.kind != "tool_call":
        return part.arguments
    try:
        return _sorted_json(loads((part.arguments or "{}").encode())).decode()
    except (ValueError, TypeError):
        return part.arguments
