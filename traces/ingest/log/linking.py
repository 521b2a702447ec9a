"""Finds the conversation that a call belongs to, and the earlier call that it goes on from."""

from collections.abc import Iterator
from typing import NamedTuple

from traces.ingest.call import Call
from traces.ingest.log.earlier import sent_by
from traces.runs.records import SpanRecord
from traces.store.log.rows import link_key
from traces.store.log.writes import Conversations
from traces.transcript.changes import history_indexes
from traces.transcript.head import Head
from traces.transcript.sent import Sent

# Two chats may well get the same short answer. A long one names its conversation.
MIN_TELLING_CHARACTERS = 80
MAX_COMPARED = 4

_NOWHERE = range(0)


class InRun(NamedTuple):
    """What the run knows of a call."""

    span: SpanRecord
    round_before: str | None = None  # a call


class Place(NamedTuple):
    head: Head
    base: str | None = None
    echo: range = _NOWHERE  # the messages that repeat the base's answer


def answer_keys(call: Call) -> list[int]:
    """The keys that a later call's `Search` will look this call up by."""
    parts = call.answer.parts
    said, key = call.history.said_and_key(parts)
    keys = [link_key("answer", said), link_key("history", key)]
    if call.response_id:
        keys.append(link_key("response", call.response_id))
    return keys if parts or call.answer.id else []


class Search:
    def __init__(self, conversations: Conversations, call: Call, placed: InRun, sent: Sent) -> None:
        self._conversations, self._call, self._sent = conversations, call, sent
        self._span, self._round_before = placed

    def place(self, compacted: bool) -> Place:
        """`compacted` says that the app declared a compaction just before this call."""
        session_id = self._span.session_id
        head = self._conversations.of_session(session_id) if session_id else None
        if session_id and head is None:
            return Place(self._conversations.start(session_id))
        if found := self._by_key(head):
            return self._as_retry(found.head) or found
        if head:
            return self._in_session(head) or Place(
                head, head.tips[-1].call if compacted and head.tips else None
            )
        found = self._by_answer() or (self._call_before() if compacted else None)
        return found or self._with_answer_rewritten() or Place(self._conversations.start(None))

    def _keys(self) -> Iterator[tuple[str, str | None, range]]:
        prompt, history = self._call.prompt, self._call.history
        yield "response", prompt.previous_response_id, _NOWHERE
        yield "state", prompt.server_state, _NOWHERE
        if resumed := history.resumes():
            yield "history", *resumed
        if self._round_before and history.reply:  # The app may have trimmed or edited what came before it.
            yield "answer", history.reply_said(), history.reply
        yield "history", history.continues(), history.reply
        yield "call", self._round_before, _NOWHERE  # The app rearranged the tool calls that it resent.

    def _by_key(self, within: Head | None) -> Place | None:
        likely = self._round_before or self._call.after_call_id
        for kind, name, echo in self._keys():
            candidates = self._conversations.linked(link_key(kind, name), within, likely) if name else []
            if candidates := [found for found in candidates if kind != "answer" or found[1] == likely]:
                return Place(*max(candidates, key=self._likelihood), echo)
        return None

    def _likelihood(self, candidate: tuple[Head, str]) -> tuple[bool, ...]:
        """Identical chats may run side by side. Each call goes on from one that no other has gone on from."""
        head, id = candidate
        follows = id == self._call.after_call_id
        return (
            id == self._round_before,
            head.session_id is None,
            head.is_tip(id),
            follows,
            self._is_near(head),
        )

    def _is_near(self, head: Head) -> bool:
        request_id = self._span.request_id
        return head.run == self._span.trace_id or (request_id is not None and head.request_id == request_id)

    def _as_retry(self, head: Head) -> Place | None:
        """A call that sends again what a failed one sent is the next round of that one's turn."""
        for turn in head.turns.values():
            if turn.status != "completed" and turn.run == self._span.trace_id:
                theirs = sent_by(self._conversations, head, turn.call, self._sent)
                if theirs and _identities(theirs) == _identities(self._sent):
                    return Place(head, turn.call)
        return None

    def _reply_key(self) -> int | None:
        said = self._call.history.reply_said()
        return link_key("answer", said) if said else None

    def _in_session(self, head: Head) -> Place | None:
        """The thread that has most in common with the call. A side call has nothing in common with any."""
        reply, mine = self._reply_key(), set(_identities(self._sent))
        best, best_score = None, (1, False)
        for tip in head.tips:
            theirs = sent_by(self._conversations, head, tip.call, self._sent)
            echoes = reply is not None and tip.answer_key == reply
            score = (len(mine.intersection(_identities(theirs))) + echoes if theirs else 0, echoes)
            if score >= best_score:
                best, best_score = (
                    Place(head, tip.call, self._call.history.reply if echoes else _NOWHERE),
                    score,
                )
        return best

    def _by_answer(self) -> Place | None:
        """A history that was trimmed or edited still holds the answer that it goes on from."""
        key = self._reply_key()
        candidates = self._conversations.linked(key, likely=self._call.after_call_id) if key else []
        for head, id in sorted(candidates, key=self._likelihood, reverse=True)[:MAX_COMPARED]:
            if not head.session_id and head.tips[-1].call == id and self._is_answered_by(head, id):
                return Place(head, id, self._call.history.reply)
        return None

    def _is_answered_by(self, head: Head, id: str) -> bool:
        parts, start = self._call.history.reply_parts(), self._call.history.reply.start
        is_long = sum(len(part.text) for part in parts if part.kind == "text") >= MIN_TELLING_CHARACTERS
        is_near = self._is_near(head) or id == self._call.after_call_id
        theirs = sent_by(self._conversations, head, id, self._sent)
        resent = _identities(self._sent, start)
        if theirs and resent and _identities(theirs)[-len(resent) :] == resent:  # a sliding window
            return True
        if theirs is None or not (is_near or is_long):
            return False
        # Examples in a prompt are sent again and again, and may happen to match an answer.
        if theirs.hashes[start : start + 1] == [self._sent.hashes[start]]:
            return False
        if is_near and (is_long or any(part.kind == "tool_call" for part in parts)):
            return True
        same_question = (
            bool(start and theirs.marks) and theirs.marks[-1].identity == self._sent.marks[start - 1].identity
        )
        return same_question or (self._is_near(head) and len(theirs.marks) == start)

    def _call_before(self) -> Place | None:
        """That of the same thread or task, in the same run or request."""
        earlier = self._conversations.linked(link_key("call", self._call.after_call_id or ""))
        return next((Place(head, id) for head, id in earlier if self._is_near(head)), None)

    def _with_answer_rewritten(self) -> Place | None:
        """Agents that parse an answer resend it in their own words, after all that the call before sent."""
        start, mine = self._call.history.reply.start, self._sent
        before = self._call_before() if start and self._call.after_call_id else None
        if before is None or before.head.session_id:
            return None
        theirs = sent_by(self._conversations, before.head, before.base, mine)
        # A router or a guard may have been shown the same messages, under another prompt.
        if theirs is None or (theirs.model, theirs.sections) != (mine.model, mine.sections):
            return None
        return before if _identities(theirs) == _identities(mine, start) != [] else None


def _identities(sent: Sent, stop: int | None = None) -> list[bytes]:
    indexes = (index for index in history_indexes(sent) if stop is None or index < stop)
    return [identity for index in indexes if (identity := sent.marks[index].identity)]
