from django.db import models

from traces.store.models.base import Table


class Queued(Table):
    """The request that queued a task, for queues whose messages cannot carry that."""

    seq = models.BigAutoField(primary_key=True)
    task_id = models.TextField()
    request_id = models.TextField()
    client_request_id = models.TextField(null=True)

    class Meta(Table.Meta):
        indexes = [models.Index(fields=["task_id"], name="warlock_queued_task")]
