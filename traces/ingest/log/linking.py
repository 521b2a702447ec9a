"""Finds the conversation that a call belongs to, and the earlier call that it goes on from."""

from collections import OrderedDict
from typing import NamedTuple

from traces.ingest.log.call import ModelCall
from traces.runs.records import SpanRecord
from traces.store.log.rows import link_key
from traces.store.log.writes import Conversations
from traces.transcript.changes import history_indexes
from traces.transcript.head import Head
from traces.transcript.sent import Sent

CACHED_CALLS = 256
# Two chats may well get the same short answer. A long one names its conversation.
MIN_TELLING_CHARACTERS = 80

# What a call sent never changes, so no rollback or deletion makes an entry wrong.
_sent: OrderedDict[str, Sent] = OrderedDict()


class Placed(NamedTuple):
    """What the run knows of a call."""

    span: SpanRecord
    round_before: str | None = None  # a call


class Place(NamedTuple):
    head: Head
    base: str | None = None
    echoes: bool = False  # the history repeats the base's answer


def remember(call_id: str, sent: Sent) -> None:
    _sent[call_id] = sent
    if len(_sent) > CACHED_CALLS:
        _sent.popitem(last=False)


def sent_by(conversations: Conversations, head: Head, call_id: str | None) -> Sent | None:
    """What a stored call of that conversation sent."""
    if call_id is None:
        return None
    if call_id not in _sent:
        log = conversations.log(head)
        if log is None or call_id not in log.calls:
            return None
        remember(call_id, log.sent(log.calls[call_id]))
    return _sent[call_id]


def locate(
    conversations: Conversations, call: ModelCall, placed: Placed, sent: Sent, compacted: bool
) -> Place:
    """`compacted` says that the app declared a compaction just before this call."""
    session_id = placed.span.session_id
    head = conversations.of_session(session_id) if session_id else None
    if session_id and head is None:
        return Place(conversations.start(session_id))
    if found := _by_key(conversations, call, placed, head):
        return found
    if placed.round_before:  # The app rearranged the tool calls that it resent.
        for asker in conversations.linked(link_key("call", placed.round_before), head):
            return Place(*asker)
    if head:
        return _in_session(conversations, call, head, sent, compacted)
    found = _by_answer(conversations, call, placed, sent) if call.history.reply else None
    if not found and compacted and call.after_call_id:
        earlier = conversations.linked(link_key("call", call.after_call_id))
        found = next(
            (Place(head, id) for head, id in earlier if _is_near(head, id, call, placed, False)), None
        )
    return found or Place(conversations.start(None))


def answer_keys(call: ModelCall) -> list[int]:
    """The keys that `locate` will look this call up by."""
    parts = call.answer.parts
    keys = [link_key("answer", call.history.said(parts)), link_key("history", call.history.key(parts))]
    if call.answer.id and call.format != "openai-chat":  # which has no way to refer to a response
        keys.append(link_key("response", call.answer.id))
    return keys if parts or call.answer.id else []


def _by_key(
    conversations: Conversations, call: ModelCall, placed: Placed, within: Head | None
) -> Place | None:
    prompt, history = call.prompt, call.history.continues()
    keys = {"response": prompt.previous_response_id, "state": prompt.server_state, "history": history}
    for kind, name in keys.items():
        if name and (candidates := conversations.linked(link_key(kind, name), within)):
            head, base = max(candidates, key=lambda found: _likelihood(*found, call, placed))
            return Place(head, base, kind == "history")
    return None


def _likelihood(head: Head, id: str, call: ModelCall, placed: Placed) -> tuple[bool, ...]:
    """Identical chats may run side by side. Each call goes on from one that nothing else has gone on from."""
    return (
        placed.round_before == id,
        head.session_id is None,
        any(tip.call == id for tip in head.tips),
        id == call.after_call_id,
        _is_near(head, id, call, placed, False),
    )


def _is_near(head: Head, id: str, call: ModelCall, placed: Placed, by_thread: bool = True) -> bool:
    span = placed.span
    same_request = span.request_id is not None and head.request_id == span.request_id
    return head.run == span.trace_id or same_request or (by_thread and id == call.after_call_id)


def _reply_key(call: ModelCall) -> int | None:
    return link_key("answer", call.history.said(call.history.reply_parts())) if call.history.reply else None


def _in_session(
    conversations: Conversations, call: ModelCall, head: Head, sent: Sent, compacted: bool
) -> Place:
    """The thread that has most in common with it. A side call has nothing in common with any."""
    reply, mine = _reply_key(call), _identities(sent)
    best, best_score = Place(head, head.tips[-1].call if compacted and head.tips else None), (0, False)
    for tip in head.tips if mine else ():
        theirs = sent_by(conversations, head, tip.call)
        echoes = reply is not None and tip.answer_key == reply
        score = (len(mine & _identities(theirs)) + echoes if theirs else 0, echoes)
        if score[0] and score >= best_score:
            best, best_score = Place(head, tip.call, echoes), score
    return best


def _identities(sent: Sent) -> set[bytes]:
    return {sent.marks[index].identity for index in history_indexes(sent)} - {b""}


def _by_answer(conversations: Conversations, call: ModelCall, placed: Placed, sent: Sent) -> Place | None:
    """A history that was trimmed or edited still ends with the answer that it goes on from."""
    parts, start = call.history.reply_parts(), call.history.reply.start
    is_long = sum(len(part.text) for part in parts if part.kind == "text") >= MIN_TELLING_CHARACTERS
    is_telling = is_long or any(part.kind == "tool_call" for part in parts)
    question = sent.marks[start - 1].identity if start else None
    candidates = conversations.linked(_reply_key(call) or 0)
    for head, id in sorted(candidates, key=lambda found: _likelihood(*found, call, placed), reverse=True)[:4]:
        is_near = _is_near(head, id, call, placed)
        if head.session_id or head.tips[-1].call != id or not (is_near or is_long):
            continue
        theirs = sent_by(conversations, head, id)
        # Examples in a prompt are sent again and again, and may happen to match an answer.
        if theirs is None or theirs.hashes[start : start + 1] == [sent.hashes[start]]:
            continue
        if (is_near and is_telling) or (theirs.marks and theirs.marks[-1].identity == question):
            return Place(head, id, True)
    return None
