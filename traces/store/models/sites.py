from django.db import models

from traces.store.models.base import Table


class Site(Table):
    """A `file:line` that was read off a live stack. Nothing that is imported, reported or collected adds one."""

    seq = models.BigAutoField(primary_key=True)
    site = models.TextField()
    path = models.TextField()  # with its links resolved
    digest = models.TextField()  # SHA-256 of the file, whose text is never stored
    edited_while_running = models.BooleanField()

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["site"], name="warlock_site_site")]
