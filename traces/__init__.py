"""Warlock's Python API. It can be imported before `django.setup()`, and does nothing while Warlock is off."""

from typing import TYPE_CHECKING

from traces.blocks import run, tool
from traces.collecting import collect
from traces.context import current_request_id
from traces.decisions import compaction, consent
from traces.sections import section
from traces.shapes import AiEvent, AiRun, AiSpan, AiUsage, StreamEvent
from traces.snapshot import Incomplete
from traces.store.writer import flush, writer
from traces.subscribers import subscribe

if TYPE_CHECKING:
    from traces.pipeline import Pipeline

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


def _load_pipeline() -> "type[Pipeline]":
    """It brings in the parsers and the store, which the host's start-up should not wait for."""
    from traces.pipeline import Pipeline

    return Pipeline


writer.load_pipeline = _load_pipeline
