from django.db import models

from traces.store.models.base import Table


class HeldSpan(Table):
    """A reported span whose trace is not a run, unless an AI span of that trace is still to come."""

    seq = models.BigAutoField(primary_key=True)
    trace_id = models.TextField()
    held_at = models.FloatField()
    data = models.BinaryField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["trace_id"], name="warlock_held_trace"),
            models.Index(fields=["held_at"], name="warlock_held_at"),
        ]
