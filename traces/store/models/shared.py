"""What the processes that share a store tell each other."""

from django.db import models

from traces.store.models.base import Table


class Setting(Table):
    key = models.TextField(primary_key=True)
    data = models.BinaryField()


class Notice(Table):
    """One change, in commit order. The event stream reads these."""

    seq = models.BigAutoField(primary_key=True)
    kind = models.TextField()
    data = models.BinaryField()


class Running(Table):
    """A run or call in flight. Its process renews `seen_at` for as long as it lives."""

    span_id = models.TextField(primary_key=True)
    trace_id = models.TextField()
    seen_at = models.FloatField()
    data = models.BinaryField()
