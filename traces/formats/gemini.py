"""Gemini's generateContent, on Google AI and on Vertex."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from traces.formats import parts
from traces.formats.base import Format
from traces.formats.body import Body
from traces.formats.errors import fail
from traces.formats.finishing import LIMITS
from traces.formats.framing import EventReader, Events
from traces.formats.gemini_content import read_message, read_parts, read_tools
from traces.formats.gemini_usage import count_tokens, grounding_counts, modality_counts
from traces.formats.model_urls import model_in
from traces.formats.neutral import Answer, Part, Prompt
from traces.formats.server_notes import describe_stop
from traces.formats.values import Object, as_count, as_list, as_object, as_text, as_word, shown

# Beyond these, the numbers differ between Google AI and Vertex.
_FINISH_NUMBERS = {1: "STOP", 2: "MAX_TOKENS", 3: "SAFETY", 4: "RECITATION", 5: "OTHER"}


class _Candidate(Struct, rename="camel", gc=False):
    index: Any = 0
    content: Any = None
    finish_reason: Any = None
    finish_message: Any = None
    grounding_metadata: Any = None


class _Chunk(Struct, rename="camel", gc=False):
    """A stream's event, or a whole response."""

    candidates: list[_Candidate] | None = None
    usage_metadata: Any = None
    model_version: Any = None
    response_id: Any = None
    prompt_feedback: Any = None
    error: Any = None


@dataclass(slots=True)
class _Draft:
    blocks: list[Any] = field(default_factory=list)
    text: list[str] = field(default_factory=list)  # plain text after `blocks`
    finish_reason: str | None = None
    grounding: list[Object] = field(default_factory=list)

    def add(self, block: Any) -> None:
        if type(block) is dict and len(block) == 1 and type(text := block.get("text")) is str:
            self.text.append(text)
        else:
            self.blocks += [{"text": "".join(self.text)}, block] if self.text else [block]
            self.text.clear()

    def parts(self) -> list[Part]:
        return parts.joined(read_parts([*self.blocks, {"text": "".join(self.text)}]))


_read_chunks = EventReader(_Chunk)


def read_prompt(url: str, data: bytes) -> Prompt | None:
    body = Body(data)
    if not body.has("contents", "cachedContent", "cached_content"):
        return None
    named = as_text(body.take("model")).removeprefix("models/")
    return Prompt(
        model=model_in(url) or named or None,
        messages=body.take_list("contents"),
        tools=body.take_list("tools"),
        system=parts.system(read_message(body.take("systemInstruction", "system_instruction")).parts),
        stream="streamGenerateContent" in url,
        server_state=as_word(body.take("cachedContent", "cached_content")),
        parameters=body.rest(),
    )


def read_answer(body: bytes, content_type: str) -> Answer:
    events = _read_chunks(body, content_type)
    answer = events.start_answer()
    drafts = _read_candidates(events, answer)
    usage, blocked = _read_envelopes(events.items, answer)
    if drafts:
        answer.parts, *answer.other_choices = [draft.parts() for draft in drafts]
    answer.finish_reason = (drafts[0].finish_reason if drafts else None) or blocked
    _read_usage(usage, answer, [report for draft in drafts for report in draft.grounding])
    if answer.status is not None:
        return answer
    if not events.streamed and not (drafts or blocked or usage):
        answer.unreadable = answer.unreadable or "The response has no candidates."
    elif blocked or not events.streamed or (drafts and all(draft.finish_reason for draft in drafts)):
        answer.status = "completed" if answer.finish_reason in ("STOP", None) else "incomplete"
        answer.truncated = (answer.finish_reason or "").lower() in LIMITS
    elif answer.tokens and not answer.tokens.output:  # cut off before any output was counted
        answer.tokens.output = None
    return answer


def _read_candidates(events: Events, answer: Answer) -> list[_Draft]:
    drafts: dict[int, _Draft] = {}
    draft, last_index = _Draft(), object()
    for position, chunk in enumerate(events.items):
        for candidate in chunk.candidates or ():
            if candidate.index != last_index:
                last_index = candidate.index
                draft = drafts.setdefault(as_count(last_index) or 0, _Draft())
            blocks = as_list(as_object(candidate.content).get("parts"))
            for block in blocks:
                draft.add(block)
            if answer.first_token_offset is None and events.streamed and read_parts(blocks):
                events.note_output(answer, position)
            if (reason := candidate.finish_reason) and reason != "FINISH_REASON_UNSPECIFIED":
                draft.finish_reason = _FINISH_NUMBERS.get(as_count(reason) or 0) or shown(reason)
                if draft.finish_reason != "STOP":  # It has the call that was malformed, which no part does.
                    answer.server_edits += describe_stop(candidate.finish_message)
            if candidate.grounding_metadata:
                draft.grounding.append(as_object(candidate.grounding_metadata))
    return [drafts[index] for index in sorted(drafts)]


def _read_envelopes(chunks: list[_Chunk], answer: Answer) -> tuple[Object, str | None]:
    """The last usage with counts in it, and the reason why the prompt was blocked."""
    answer.id = as_word(next((chunk.response_id for chunk in chunks if chunk.response_id), None))
    answer.model = as_word(next((chunk.model_version for chunk in chunks if chunk.model_version), None))
    blocked = None
    for chunk in [chunk for chunk in chunks if chunk.error or chunk.prompt_feedback]:
        reason = shown(as_object(chunk.prompt_feedback).get("blockReason") or None)
        if reason and not reason.endswith("UNSPECIFIED"):
            blocked = reason
        if chunk.error:
            fail(answer, chunk.error)
    usages = (as_object(chunk.usage_metadata) for chunk in reversed(chunks))
    return next((usage for usage in usages if any(name.endswith("Count") for name in usage)), {}), blocked


def _read_usage(usage: Object, answer: Answer, grounding: list[Object]) -> None:
    traffic = as_text(usage.get("trafficType")).removeprefix("ON_DEMAND").lstrip("_")
    answer.service_tier = (as_text(usage.get("serviceTier")) or traffic).lower() or None
    answer.tokens = count_tokens(
        prompt=usage.get("promptTokenCount"),
        tool_prompt=usage.get("toolUsePromptTokenCount"),
        answer=usage.get("candidatesTokenCount"),
        thoughts=usage.get("thoughtsTokenCount"),
        cached=usage.get("cachedContentTokenCount"),
    )
    if answer.tokens:
        answer.tokens.billable = grounding_counts(answer.model, grounding) | modality_counts(
            prompt=usage.get("promptTokensDetails"),
            cached=usage.get("cacheTokensDetails"),
            answer=usage.get("candidatesTokensDetails"),
        )


FORMAT = Format(
    "gemini",
    (("contents",), ("tools",), ("systemInstruction",), ("system_instruction",)),
    read_prompt,
    read_message,
    read_tools,
    read_answer,
)
