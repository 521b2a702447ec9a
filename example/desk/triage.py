"""Sorting tickets by topic, outside any request."""

from django.conf import settings

import traces
from example.desk.clients import openai_client
from example.desk.models import Ticket

INSTRUCTION = "Classify this ticket with one word: shipping, billing, returns or warranty."


def triage(request_id: str | None = None) -> list[Ticket]:
    """Give the oldest tickets a topic. `request_id` links the run to the request that asked for it."""
    with traces.run("Triage tickets", type="workflow", request_id=request_id):
        tickets = list(Ticket.objects.order_by("pk")[:4])
        for ticket in tickets:
            completion = openai_client().chat.completions.create(
                model=settings.DESK_MODEL,
                messages=[{"role": "user", "content": f"{INSTRUCTION}\n\n{ticket.subject}"}],
                max_completion_tokens=20,
            )
            ticket.topic = (completion.choices[0].message.content or "").strip().lower()[:20]
        Ticket.objects.bulk_update(tickets, ["topic"])
    return tickets
