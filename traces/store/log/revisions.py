"""Stores a prompt that changes a little at each call, as one with the time in it does, by its difference."""

from collections import OrderedDict
from collections.abc import Mapping

from traces.store.batch import Batch
from traces.store.log import rows
from traces.store.models.log import Holding

MIN_BYTES = 512
MAX_BYTES = 512 * 1024
MAX_ORIGINALS = 4  # for each conversation: its prompt, its tools, and the like
MAX_CONVERSATIONS = 64


def hold(batch: Batch, conversation: str, bodies: Mapping[str, bytes]) -> set[str]:
    """Store those that resemble one that the conversation has whole. Gives the hashes of all that it now has.

    The caller must store the others whole, in this batch: later bodies are compared with them.
    """
    fitting = [bytes.fromhex(hash) for hash, body in bodies.items() if MIN_BYTES <= len(body) <= MAX_BYTES]
    if not fitting:
        return set()
    wanted = rows.wanted_hashes(len(fitting))
    statement = (
        f"SELECT hash FROM {wanted} CROSS JOIN warlock_holding WHERE hash = column1 AND conversation = %s"
    )
    held = {bytes(key) for (key,) in batch.sql(statement, [*fitting, conversation], reads=[Holding])}
    originals = _originals(batch, conversation)
    for key in [key for key in fitting if key not in held]:
        if found := _difference(bodies[key.hex()], originals):
            batch.insert(Holding, conversation=conversation, hash=key, original=found[0], data=found[1])
            originals.move_to_end(found[0])
            held.add(key)
        else:
            originals[key] = bodies[key.hex()]
            if len(originals) > MAX_ORIGINALS:
                originals.popitem(last=False)
    return {key.hex() for key in held}


def _originals(batch: Batch, conversation: str) -> OrderedDict[bytes, bytes]:
    known = batch.memory("original bodies", OrderedDict[str, OrderedDict[bytes, bytes]])
    known[conversation] = known.pop(conversation, OrderedDict())
    if len(known) > MAX_CONVERSATIONS:
        known.popitem(last=False)
    return known[conversation]


def _difference(body: bytes, originals: Mapping[bytes, bytes]) -> tuple[bytes, bytes] | None:
    """An original's hash and the body packed against it, if that saves at least half."""
    similar = {key: other for key, other in originals.items() if len(body) / 2 < len(other) < len(body) * 2}
    packed = ((key, rows.pack_against(body, other)) for key, other in similar.items())
    best = min(packed, key=lambda pair: len(pair[1]), default=None)
    return best if best and len(best[1]) * 2 <= len(rows.pack(body)) else None
