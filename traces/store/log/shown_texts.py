"""The texts of a conversation that search looks through, each at the first call that had it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from traces.findings.prefix import shared_ends
from traces.formats.neutral import Answer
from traces.formats.reading import read_message
from traces.store.batch import storable
from traces.store.log import rows
from traces.transcript import events
from traces.transcript.provenance import Section
from traces.transcript.sent import Setup, parse
from traces.transcript.showing import searchable_text

MAX_QUERY_CHARACTERS = 500

_SECTIONS, _ANSWER = "sections", "answer"


class Mention(Struct, array_like=True, gc=False):
    conversation: str
    hash: str
    call: str
    kind: str  # "sections", "answer", or a message's wire format
    at: float


def fold(text: str) -> str:
    """One line, in which letter case and the amount of white space do not count."""
    return " ".join(storable(text).casefold().split())


def words(kind: str, body: bytes) -> tuple[str, str]:
    """Who said it, and what."""
    if kind == _SECTIONS:
        return "system", "".join(section.text for section in parse(body, list[Section]) or ())
    if kind == _ANSWER:
        answer = parse(body, Answer) or Answer()
        return "assistant", "\n".join(map(searchable_text, (answer.parts, *answer.other_choices)))
    message = read_message(kind, body)
    return message.role, searchable_text(message.parts)


class ShownTexts:
    """Reads the conversation's events at once, and its bodies only as they are asked for."""

    def __init__(self, conversation: str) -> None:
        self._conversation = conversation
        self._firsts: dict[int, list[Mention]] = defaultdict(list)  # by the `seq` of their row of events
        self._prompt_before: dict[str, str] = {}
        seen, prompt = set(), ""
        for seq, mention in self._mentions():
            if mention.hash not in seen:
                seen.add(mention.hash)
                self._firsts[seq].append(mention)
                if mention.kind == _SECTIONS:
                    self._prompt_before[mention.hash], prompt = prompt, mention.hash

    def _mentions(self) -> Iterator[tuple[int, Mention]]:
        id = self._conversation
        stored = rows.select(
            "SELECT seq, data FROM warlock_events WHERE conversation = %s ORDER BY seq", [id]
        )
        log = [(seq, event) for seq, data in stored for event in events.decode_lines(rows.event_lines(data))]
        bodies = rows.verified_bodies(
            id, {e.payload.setup for _, e in log if isinstance(e.payload, events.Request)}
        )
        prompts = {hash: setup.sections for hash, body in bodies.items() if (setup := parse(body, Setup))}
        for seq, (_, at, payload) in log:
            if isinstance(payload, events.Request):
                if payload.setup in prompts:
                    yield seq, Mention(id, prompts[payload.setup], payload.call, _SECTIONS, at or 0)
                for _, hash in payload.added:
                    yield seq, Mention(id, hash, payload.call, payload.format, at or 0)
            elif isinstance(payload, events.ToolResult):
                yield seq, Mention(id, payload.message, payload.sent_by, payload.format, at or 0)
            elif isinstance(payload, events.Answered):
                yield seq, Mention(id, payload.body, payload.call, _ANSWER, at or 0)

    def in_rows(self, seqs: list[int]) -> Iterator[tuple[int, Mention, str]]:
        """What those rows of events were the first to show, with its folded text."""
        firsts = [(seq, mention) for seq in seqs for mention in self._firsts[seq]]
        kinds = {self._prompt_before.get(mention.hash): _SECTIONS for _, mention in firsts}
        kinds |= {mention.hash: mention.kind for _, mention in firsts}
        bodies = rows.verified_bodies(self._conversation, filter(None, kinds))
        texts = {hash: fold(words(kinds[hash], body)[1]) for hash, body in bodies.items()}
        for seq, mention in firsts:
            earlier = texts.get(self._prompt_before.get(mention.hash, ""), "")
            if text := _new_part(earlier, texts.get(mention.hash, "")):
                yield seq, mention, text


def _new_part(earlier: str, text: str) -> str:
    """All of a system prompt that a query could match, unless it matches the earlier prompt too."""
    if not earlier or text == earlier:
        return "" if earlier else text
    start, end = shared_ends(earlier, text)
    return text[max(start - MAX_QUERY_CHARACTERS, 0) : len(text) - end + MAX_QUERY_CHARACTERS]
