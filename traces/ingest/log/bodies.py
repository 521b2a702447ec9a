"""Stores the bodies that a call brings to its conversation, each in the way that costs least."""

from traces.ingest.call import Call
from traces.ingest.log import content
from traces.ingest.log.content import Content, Stored
from traces.store.batch import Batch
from traces.store.log import revisions
from traces.store.log.writes import MIN_BUNDLED, Conversations
from traces.transcript.events import Step
from traces.transcript.head import Head
from traces.transcript.sent import Sent

# A copy of a shorter piece of a setup takes no more room than the rows that would share it.
MIN_SHARED_BYTES = 1024


def hold(
    batch: Batch, head: Head, call: Call, prepared: Content, base: Sent | None, steps: list[Step]
) -> None:
    """Before the call's request is appended. What its base sent is there already."""
    conversations = batch.collector(Conversations)
    setup = [] if base and base.setup == prepared.sent.setup else list(prepared.bodies)
    index, new = 0, {}
    for step in steps:
        if not isinstance(step, str):
            index += step[1] - step[0]
            continue
        if head.call_count and index in prepared.sent.in_prompt:
            setup.append(content.stored_message(call, index))
        elif step in prepared.short:
            new[step] = prepared.short[step]
        else:
            conversations.hold(head, step, content.packed_message(call, prepared, index))
        index += 1
    if packed := prepared.long.get(prepared.answer):
        conversations.hold(head, prepared.answer, packed)
    else:
        new[prepared.answer] = prepared.short[prepared.answer]
    (_hold_later if head.call_count else _hold_first)(batch, head, setup, new)


def _hold_first(batch: Batch, head: Head, setup: list[Stored], new: dict[str, bytes]) -> None:
    conversations, small = batch.collector(Conversations), {}
    for body in setup:
        if len(body.data) < MIN_SHARED_BYTES:
            small[body.hash] = body.data
        else:  # Whole, so that other conversations can share it.
            conversations.hold(head, body.hash, body.packed)
    # The setup is read for each later call, which should not have to unpack a long history too.
    for bodies in (small | new,) if len(new) < MIN_BUNDLED else (small, new):
        if bodies:
            conversations.bundle(head, bodies)


def _hold_later(batch: Batch, head: Head, setup: list[Stored], new: dict[str, bytes]) -> None:
    conversations = batch.collector(Conversations)
    conversations.hold_new(head, new)
    held = revisions.hold(batch, head.id, {body.hash: body.data for body in setup})
    for body in setup:
        if body.hash not in held:
            conversations.hold(head, body.hash, body.packed)
