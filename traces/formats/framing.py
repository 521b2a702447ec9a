"""Cutting a response into events: SSE, JSON lines, a JSON array, Amazon's frames, or one whole object.

The bytes decide which it is, since gateways and mocks often send the wrong content type.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from traces.formats import aws_frames
from traces.formats.jsontext import REFUSALS, entry_spans, loads_fragment
from traces.formats.neutral import Answer

MAX_BAD_EVENTS = 1000  # after which a body is given up

_SSE_START = re.compile(rb"(?:data|error|event|id|retry)?:")
_PADDING = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_DATA_LINE = re.compile(rb"\ndata:(.*)")
_ERROR_EVENT = re.compile(rb"\n(?:event: ?error\b|error:|\{)")
_NEXT_LINE = re.compile(rb"(?:.\}|\}\r)\n\{")  # which no single JSON text holds
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_STREAM_TYPES = ("stream", "ndjson", "jsonl")
_DONE = b"[DONE]"


@dataclass(slots=True)
class Events:
    items: list[Any]
    streamed: bool = True
    end_of: Callable[[int], int] | None = None  # where the event with that index ends in the body
    done: bool = False  # `[DONE]` arrived
    unreadable: str | None = None

    def start_answer(self) -> Answer:
        return Answer(unreadable=self.unreadable)

    def note_output(self, answer: Answer, index: int) -> None:
        """Note that an event holds generated output; the first gives the time to first token."""
        if answer.first_token_offset is None and self.end_of is not None:
            answer.first_token_offset = self.end_of(index)


class EventReader:
    """Reads events as objects, or as a Struct, which is quicker because it skips unused fields.

    `whole` reads a body that is not a stream, where that has another shape than an event.
    """

    def __init__(self, shape: Any = dict[str, Any], whole: "EventReader | None" = None) -> None:
        self._whole = whole or self
        self._shape = shape
        self._decode_one = msgspec.json.Decoder(shape).decode
        self._decode_all = msgspec.json.Decoder(list[shape]).decode

    def __call__(self, body: bytes, content_type: str) -> Events:
        if aws_frames.starts_with_frame(body):
            return self._one_by_one(aws_frames.events(body), len(body) + 1)
        padding = _PADDING.match(body)
        start = padding.end() if padding else 0
        if _SSE_START.match(body, start):
            return self._sse(body, start)
        if body.startswith(b"[", start):
            return self._array(body)
        if not _NEXT_LINE.match(body, max(0, body.find(b"\n", start) - 2)):
            with suppress(ValueError):
                return Events([self._whole._event(body)], streamed=False)
        return self._lines(body, start, any(word in content_type.lower() for word in _STREAM_TYPES))

    def _event(self, data: bytes) -> Any:
        try:
            return self._decode_one(data)
        except REFUSALS:
            value = loads_fragment(data)
        try:
            return msgspec.convert(value, self._shape)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None

    def _batch(self, payloads: list[bytes]) -> list[Any] | None:
        """All events in one call to the decoder, if each is well formed."""
        try:
            items: list[Any] = self._decode_all(b"[%b]" % b",".join(payloads))
        except REFUSALS:
            return None
        return items if len(items) == len(payloads) else None

    def _sse(self, body: bytes, start: int) -> Events:
        text = b"\n" + body[start:]
        payloads = _DATA_LINE.findall(text)
        done = bool(payloads) and payloads[-1].strip() == _DONE
        last_at = text.rfind(b"\ndata:", 0, text.rfind(b"\ndata:") if done else None)
        ends_in_error = _ERROR_EVENT.search(text, max(0, last_at - 200))
        items = None if ends_in_error else self._batch(payloads[:-1] if done else payloads)
        if not (items or ends_in_error or body.endswith(b"\n")):  # cut off in its last event
            items = self._batch(payloads[:-1]) if b"\r\r" not in body else None
        if not items:
            return self._one_by_one(
                _sse_events(body, start), _unfinished(body, b"\n\n", b"\r\n\r\n", b"\r\r")
            )

        def end_of(index: int) -> int:
            return start - 1 + next(islice(_DATA_LINE.finditer(text), index, None)).end()

        return Events(items, end_of=end_of, done=done)

    def _array(self, body: bytes) -> Events:
        entries = ((body[start:end], end) for start, end in entry_spans(body))
        try:
            return Events(self._decode_all(body), end_of=lambda index: next(islice(entries, index, None))[1])
        except REFUSALS:
            return self._one_by_one(entries, len(body) + 1)

    def _lines(self, body: bytes, start: int, declared_stream: bool) -> Events:
        if body.startswith(b"{", start):
            payloads = body[start:].splitlines(keepends=True)
            if items := self._batch(payloads):
                return Events(items, end_of=lambda index: start + sum(map(len, payloads[: index + 1])))
            lines = ((line[1], line.end()) for line in _LINE.finditer(body, start) if line[1].strip())
            events = self._one_by_one(lines, _unfinished(body, b"\n"))
            if declared_stream or (events.items and payloads[0].rstrip().endswith(b"}")):
                return events
        elif declared_stream and len(body) - start < 12:  # cut before its first field name or frame header
            return Events([])
        reason = "is not a JSON object or a stream of events" if body.strip() else "is empty"
        return Events([], streamed=False, unreadable=f"The response body {reason}.")

    def _one_by_one(self, payloads: Iterable[tuple[bytes, int]], cut_at: int) -> Events:
        """Skips and counts bad events. One that ends at `cut_at` was only cut off, which is no fault."""
        ends: list[int] = []
        events, skipped = Events([], end_of=ends.__getitem__), 0
        for payload, end in payloads:
            if payload.strip() == _DONE:
                events.done = True
                continue
            try:
                events.items.append(self._event(payload))
                ends.append(end)
            except ValueError:
                skipped += end != cut_at
                if skipped == MAX_BAD_EVENTS:
                    break
        if skipped:
            events.unreadable = f"{skipped} of the response's events could not be parsed."
        return events


def _unfinished(body: bytes, *endings: bytes) -> int:
    return len(body) + body.endswith(endings)


def _sse_events(body: bytes, start: int) -> Iterator[tuple[bytes, int]]:
    name, lines, end = b"", [], 0
    for line in _LINE.finditer(body, start):
        field, _, value = line[1].partition(b":")
        if field == b"data":
            lines.append(value.removeprefix(b" "))
            end = line.end()
        elif field == b"error" and not lines:  # Older llama.cpp servers send it in place of `data`.
            name, lines, end = field, [value], line.end()
        elif field == b"event":
            name = value.strip()
        elif line[1].startswith(b"{") and not lines:  # Gemini ends a failed stream with a bare JSON error
            yield body[line.start() :], len(body)
            return
        elif not line[1]:
            yield from ((payload, end) for payload in _sse_payloads(name, lines))
            name, lines = b"", []


def _sse_payloads(name: bytes, lines: list[bytes]) -> list[bytes]:
    data = b"\n".join(lines).strip()
    if not data or name in (b"ping", b"keepalive", b"keep-alive"):
        return []
    if name == b"error":
        is_object = data.startswith(b"{")
        error = data if is_object else msgspec.json.encode(data.decode(errors="replace"))
        return [data if is_object and b'"error"' in data else b'{"type":"error","error":%b}' % error]
    # Some servers leave out the blank line between events.
    return lines if all(line.startswith((b"{", _DONE)) for line in lines[:2]) else [data]


read_events = EventReader()
