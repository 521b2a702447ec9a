"""`traces.consent` and `traces.compaction`: decisions of the app's that no wire shows."""

import time
from dataclasses import dataclass, field
from typing import Any, get_args

from traces import conf
from traces.context import Scope, active_span, current_scope, last_call_id
from traces.safety import guarded, hint
from traces.shapes import Decision
from traces.snapshot import snapshot, text_of
from traces.spans import Span
from traces.store.writer import writer


@dataclass
class Decided:
    """A decision, and where in the app's work it fell."""

    kind: str
    details: dict[str, Any]
    span: Span | None = field(default_factory=active_span)
    scope: Scope | None = field(default_factory=current_scope.get)
    after_call_id: str | None = field(default_factory=last_call_id.get)
    at: float = field(default_factory=time.time)


@guarded
def consent(call_id: str, decision: Decision) -> None:
    """Note that a person was asked about a tool call, or what they decided."""
    if not conf.capturing():
        return
    word = (text_of(decision) or "").strip().lower()
    if word not in get_args(Decision):
        hint(f"traces.consent ignored the decision {word!r}. Use one of {', '.join(get_args(Decision))}.")
        return
    writer.submit(Decided("consent", {"callId": text_of(call_id), "decision": word}))


@guarded
def compaction(
    *,
    applied: bool,
    input_tokens: int,
    counting: str,
    reason: str | None = None,
    replaced: tuple[int, int] | None = None,
) -> None:
    """Note that the app compacted its history before the next call, or chose not to."""
    if not conf.capturing():
        return
    given = {"inputTokens": input_tokens, "counting": counting, "reason": reason, "replaced": replaced}
    details = {"type": "applied" if applied else "skipped"}
    details |= snapshot({name: value for name, value in given.items() if value is not None})
    writer.submit(Decided("compaction", details))
