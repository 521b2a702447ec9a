"""The spans that every framework adapter makes: agents, tools and approvals."""

import os
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

from traces import conf
from traces.callsite import CallSite, call_site
from traces.capture.awaiting import awaiting_site
from traces.capture.patching import Watch, marked
from traces.context import current_span
from traces.decisions import consent
from traces.shapes import Decision, Status
from traces.snapshot import text_of
from traces.spans import Span

_made: WeakSet[Span] = WeakSet()
# Set by an entry point that leaves a task running and returns, so that nothing waits on the app's line.
_started_from: ContextVar[CallSite | None] = ContextVar("warlock_started_from", default=None)


def is_observed(parent: Span | None) -> bool:
    return parent is not None or conf.current().observe_all


def is_a(value: object, class_name: str) -> bool:
    """As `isinstance`, for a class of a framework's that Warlock must not import."""
    return any(cls.__name__ == class_name for cls in type(value).__mro__)


def open_span(
    name: str | None,
    type: str,
    parent: Span | None,
    *,
    session_id: object = None,
    optional: bool = False,
    **attributes: Any,
) -> Span:
    """A span with no name takes that of the app's function. A session that the app gave Warlock wins."""
    span = Span(
        name or type,
        type,
        parent,
        session_id=(parent and parent.session_id) or session_id,
        attributes={key: value for key, value in attributes.items() if value is not None},
        optional=optional,
    )
    span.call_site = site_within(parent)
    _made.add(span)
    if not name and (place := span.call_site):
        anonymous = place.function.startswith("<")
        span.name = f"{os.path.basename(place.file)}:{place.line}" if anonymous else place.function
    return span


def site_within(parent: Span | None) -> CallSite | None:
    """The app's line behind work that a framework may be doing in a task of its own."""
    inherited = parent.call_site if parent else None
    if parent and parent in _made and parent.type != "tool":  # The line that started the run says most.
        return call_site() or inherited
    return call_site() or _started_from.get() or awaiting_site() or inherited


def note_start(*_: Any, **__: Any) -> Watch:
    return Watch({_started_from: call_site()})


def origin_of(mcp_server: object) -> str:
    return f"mcp:{text_of(mcp_server)}" if mcp_server else "builtin"


def open_tool(name: str, parent: Span | None, call_id: str | None, origin: str | None) -> Span:
    return open_span(name, "tool", parent, origin=origin, callId=call_id)


def decide(tool: Span, decision: Decision) -> None:
    """Note a decision about an open tool. Any but approval ends it, as a tool that was not dispatched."""
    tool.attributes["consent"] = decision
    if call_id := tool.attributes.get("callId"):
        with marked({current_span: tool}):
            consent(call_id, decision)
    if decision == "requested":
        tool.attributes["awaitingApproval"] = True
    if decision != "approved":
        status: Status = "incomplete" if decision == "requested" else "cancelled"
        tool.end(status=status)
