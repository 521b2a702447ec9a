"""Warlock's Python API. It can be imported before `django.setup()`, and does nothing while Warlock is off."""

from traces.blocks import run, tool
from traces.collecting import collect
from traces.context import current_request_id
from traces.decisions import compaction, consent
from traces.sections import section
from traces.shapes import AiEvent, AiRun, AiSpan, AiUsage, StreamEvent
from traces.snapshot import Incomplete
from traces.store.writer import flush
from traces.subscribers import subscribe

__all__ = [
    "AiEvent",
    "AiRun",
    "AiSpan",
    "AiUsage",
    "Incomplete",
    "StreamEvent",
    "collect",
    "compaction",
    "consent",
    "current_request_id",
    "flush",
    "run",
    "section",
    "subscribe",
    "tool",
]
