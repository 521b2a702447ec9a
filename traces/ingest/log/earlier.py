"""What earlier calls sent: remembered if this process stored them, and otherwise read from the log."""

from collections import OrderedDict

from traces.store.log.rows import ALL
from traces.store.log.writes import Conversations
from traces.transcript.head import Head
from traces.transcript.log import Log
from traces.transcript.sent import Sent

CACHED_CALLS = 256
RECENT_ROWS = 16  # Where workers take turns, these usually reach back to a call that this one stored.

# What a call sent never changes, so no rollback or deletion makes an entry wrong.
_sent: OrderedDict[str, Sent] = OrderedDict()


def remember(call_id: str, sent: Sent) -> None:
    _sent[call_id] = sent
    if len(_sent) > CACHED_CALLS:
        _sent.popitem(last=False)


def sent_by(
    conversations: Conversations, head: Head, call_id: str | None, like: Sent | None = None
) -> Sent | None:
    """What a stored call of that conversation sent. Messages that it shares with `like` are not read again."""
    for newest in (RECENT_ROWS, ALL) if call_id and call_id not in _sent else ():
        log = conversations.log(head, newest)
        if log and call_id in log.calls and _reaches_back(log, call_id):
            remember(call_id, log.sent(log.calls[call_id], like.marks if like else ()))
            break
    return _sent.get(call_id or "")


def _reaches_back(log: Log, call_id: str) -> bool:
    """Whether the call's message list can be worked out from these events."""
    missing = log.chain.lineage(call_id)[-1].base
    if missing and missing in _sent:
        log.chain.start_from(missing, _sent[missing].hashes)
    return missing is None or missing in _sent
