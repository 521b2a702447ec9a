"""Masks, hashes and compresses a call's content, before any transaction. What was seen before is not redone."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from traces import sections as declared
from traces.formats import reading
from traces.formats.jsontext import dumps, loads
from traces.formats.neutral import Answer, Message, Tool
from traces.ingest.call import Call
from traces.masking import mask_headers, mask_text
from traces.store.log.rows import pack
from traces.transcript import provenance, wire
from traces.transcript.log import holds_history
from traces.transcript.notes import Note
from traces.transcript.provenance import Section
from traces.transcript.redaction import mask_json
from traces.transcript.sent import Field, Mark, Sent, Setup, hash_of, mark_of, prompt_indexes, read_tools

F = TypeVar("F", bound=Callable[..., Any])

CACHED_MARKS = 50_000
MAX_CACHED_BYTES = 256 * 1024  # for each of the pieces that repeat
MAX_TRIMMED_CHARACTERS = 200
MAX_SHORT_BYTES = 8192
_NOT_RESENT = ("content-length", "content-encoding", "transfer-encoding")

_marks: dict[bytes, Mark] = {}  # by the digest of a message as sent


class Stored(Struct, frozen=True, gc=False):
    hash: str
    packed: bytes
    data: bytes


@dataclass
class Content:
    sent: Sent
    setup: str
    bodies: list[Stored]  # the setup and all that it names
    short: dict[str, bytes]  # the answer, and the messages that are new to this process, by hash
    long: dict[str, bytes]  # the same, packed
    answer: str


def prepare(call: Call) -> Content:
    new: dict[str, bytes] = {}
    if len(_marks) > CACHED_MARKS:
        _marks.clear()
    known = _marks.get
    marks = [known(entry.digest) or _mark(call, i, new) for i, entry in enumerate(call.history.entries)]
    prompt = call.prompt
    sections, stored_sections = _sections(call, prompt_indexes(mark.role for mark in marks))
    tools, stored_tools = _tools(wire.as_list(prompt.tools), call.format)
    parameters, stored_parameters = _parameters(dumps(prompt.parameters))
    envelope, fields, pieces = _take_apart(call)
    origins = declared.tool_origins
    setup = Setup(
        *(envelope.hash, stored_sections.hash, stored_tools.hash, stored_parameters.hash, fields),
        *_address(call.url, tuple([pair for pair in call.headers if pair[0] not in _NOT_RESENT])),
        {tool.name: origins[tool.name] for tool in tools if tool.name in origins} if origins else {},
        prompt.unreadable,
    )
    stored = _plain(dumps(setup))
    pieces += [stored, envelope, stored_sections, stored_tools, stored_parameters]
    model = call.span.attributes.get("requestedModel")
    is_partial = holds_history(call.format, prompt.previous_response_id, prompt.server_state)
    sent = Sent(call.format, model, setup, sections, tools, parameters, marks, is_partial)
    answer = answer_body(call.answer)
    new[answer_hash := hash_of(answer)] = answer
    long = {hash: pack(new.pop(hash)) for hash in [h for h in new if len(new[h]) > MAX_SHORT_BYTES]}
    return Content(sent, stored.hash, pieces, new, long, answer_hash)


def answer_body(answer: Answer) -> bytes:
    """Without the figures and the error, which its event has."""
    words = replace(answer, tokens=None, reported_cost=None, error=None, model=None, id=None)
    words.first_token_offset = words.service_tier = None
    return mask_json(dumps(words))


def packed_message(call: Call, content: Content, index: int) -> bytes:
    return content.long.get(content.sent.hashes[index]) or pack(mask_json(bytes(call.prompt.messages[index])))


def stored_message(call: Call, index: int) -> Stored:
    return _store(mask_json(bytes(call.prompt.messages[index])))


def masked_message(call: Call, content: Content, index: int) -> Message:
    if content.sent.hashes[index] == call.history.entries[index].digest.hex():
        return call.history.message(index)
    return reading.read_message(call.format, mask_json(bytes(call.prompt.messages[index])))


def _mark(call: Call, index: int, new: dict[str, bytes]) -> Mark:
    entry, raw = call.history.entries[index], bytes(call.prompt.messages[index])
    masked = mask_json(raw)
    if masked == raw and entry.role != "system":
        mark = Mark(entry.digest.hex(), entry.identity, entry.role)
    else:
        mark = mark_of(hash_of(masked), reading.read_message(call.format, masked))
    new[mark.hash] = masked
    _marks[entry.digest] = mark
    return mark


def _store(data: bytes) -> Stored:
    return Stored(hash_of(data), pack(data), data)


def _remembered(function: F) -> F:
    """Cache a function whose first argument is a text, unless that is large."""
    cached = functools.lru_cache(maxsize=32)(function)
    return cast(F, lambda data, *rest: (cached if len(data) <= MAX_CACHED_BYTES else function)(data, *rest))


_plain = _remembered(_store)
_mask_prompt = _remembered(mask_text)


@_remembered
def _masked(raw: bytes) -> Stored:
    return _store(mask_json(raw, has_schemas=True))


@_remembered
def _tools(raw: bytes, format: str) -> tuple[list[Tool], Stored]:
    stored = _masked(raw)
    return read_tools(format, stored.data), stored


@_remembered
def _parameters(raw: bytes) -> tuple[dict[str, Any], Stored]:
    stored = _masked(raw)
    return loads(stored.data), stored


@functools.lru_cache(maxsize=32)
def _address(url: str, headers: tuple[tuple[str, str], ...]) -> tuple[str | None, dict[str, str]]:
    return mask_text(url) or None, mask_headers(headers)


def _take_apart(call: Call) -> tuple[Stored, list[Field], list[Stored]]:
    envelope, taken = wire.take_apart(call.body, reading.get(call.format).shared_paths, call.prompt.messages)
    fields, pieces = [], []
    for path, held in taken:
        if isinstance(held, bytes):
            pieces.append(_masked(held))
            fields.append(Field(path, pieces[-1].hash))
        else:
            fields.append(Field(path, holds=held))
    return _masked(envelope), fields, pieces


def _sections(call: Call, indexes: list[int]) -> tuple[list[Section], Stored]:
    messages = [*call.prompt.system, *map(call.history.message, indexes)]
    texts = [part.text for message in messages for part in message.parts if part.text]
    sections = [section for text in texts for section in _cut(call, text)]
    return sections, _plain(dumps(sections))


def _cut(call: Call, text: str) -> list[Section]:
    masked = _mask_prompt(text)
    notes: dict[str, Note] = {}
    for found, note in _declared_in(call, text):
        # The whole is masked first, since a secret may lie across the edge of a section.
        found = found if masked == text else mask_text(found)
        note = note._replace(origin=mask_text(note.origin), label=note.label and mask_text(note.label))
        notes[found] = provenance.better(notes.get(found), note)
    return provenance.cut(masked, notes) if notes else [Section(masked, provenance.UNLABELLED)]


def _declared_in(call: Call, prompt: str) -> Iterator[tuple[str, Note]]:
    owners = (call.span.record_id, call.span.trace_id or None)
    longest = len(prompt) + MAX_TRIMMED_CHARACTERS
    for pool in declared.pools:
        # Apps often trim what a template gave them.
        for text in [text for text in list(pool.notes) if len(text) < longest and text.strip() in prompt]:
            note = provenance.choose(text, pool.notes.get(text, ()), owners, call.span.started_at)
            if note and (text in prompt or note.origin == declared.TEMPLATE):
                pool.renew(text)
                yield text if text in prompt else text.strip(), note
