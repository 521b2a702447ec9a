"""The system prompt. Warlock labels each piece with where it came from."""

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

import traces

TOOL_RULES = (
    "Look an order up before you say anything about it. Never promise a refund before it is approved."
)


def system_prompt(*, with_time: bool = False) -> str:
    sections = [
        traces.section(settings.DESK_PERSONA, origin="settings", label="Persona"),
        # A template needs no marking: Warlock recognises its output.
        render_to_string("prompts/handbook.txt", {"return_days": 30, "warranty_years": 2}),
        traces.section(TOOL_RULES, origin="project", label="Tool rules"),
    ]
    if with_time:
        # The mistake that "Cache miss" shows: nothing after a changing value can be read from the cache.
        clock = f"The time is {timezone.now().isoformat(timespec='milliseconds')}."
        sections.insert(1, traces.section(clock, origin="runtime", label="Clock"))
    return "\n\n".join(sections)


def opening(question: str | list[dict]) -> list[dict]:
    """Return the messages of a conversation's first call."""
    return [{"role": "system", "content": system_prompt()}, {"role": "user", "content": question}]
