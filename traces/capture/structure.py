"""The spans that every framework adapter makes: agents, tools and approvals."""

import asyncio
import os
import sys
from types import FrameType
from typing import Any

from traces import conf
from traces.callsite import CallSite, is_app_file
from traces.capture.patching import marked
from traces.context import current_span
from traces.decisions import consent
from traces.shapes import Decision, Status
from traces.snapshot import text_of
from traces.spans import Span

# Their synchronous entry points run an event loop on the app's behalf.
_LOOP_OWNERS = ("agents", "pydantic_ai", "pydantic_graph")


def is_observed(parent: Span | None) -> bool:
    return parent is not None or conf.current().observe_all


def open_span(
    name: str | None,
    type: str,
    parent: Span | None,
    *,
    session_id: object = None,
    optional: bool = False,
    site: CallSite | None = None,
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
    span.call_site = site or span.call_site or loop_starter()
    if not name and (place := span.call_site):
        anonymous = place.function.startswith("<")
        span.name = f"{os.path.basename(place.file)}:{place.line}" if anonymous else place.function
    return span


def loop_starter() -> CallSite | None:
    """The app's line that is blocked on this very work, as in `run_sync` or `asyncio.run(agent.run(...))`."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not asyncio.BaseEventLoop.run_until_complete.__code__:
        frame = frame.f_back
    if frame is None or frame.f_back is None:
        return None
    package = frame.f_back.f_globals.get("__name__", "").partition(".")[0]
    if package not in _LOOP_OWNERS and frame.f_locals.get("future") is not asyncio.current_task():
        return None
    while frame is not None and not is_app_file(frame.f_code.co_filename):
        frame = frame.f_back
    return CallSite(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) if frame else None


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
