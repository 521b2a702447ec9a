"""HTTP requests and background jobs. The tables of a record's parts share the record's `seq`."""

from django.db import models

from traces.store.models.base import Table, sparse_index


class Record(Table):
    """Only what lists filter by, so that a scan of it stays quick."""

    seq = models.IntegerField(primary_key=True)
    id = models.TextField()
    background = models.BooleanField()
    kind = models.TextField()
    name = models.TextField()  # a request's path
    request_id = models.TextField(null=True)  # of the request that queued a job
    client_request_id = models.TextField(null=True)
    method = models.TextField(null=True)
    route = models.TextField(null=True)
    status = models.IntegerField(null=True)
    outcome = models.TextField()
    started_at = models.FloatField()
    duration = models.FloatField()
    query_count = models.BigIntegerField()
    finding_kinds = models.TextField()  # each between two spaces
    # Copied from its runs whenever they change.
    run_count = models.IntegerField(default=0)
    run_finding_kinds = models.TextField(default="")
    cost = models.FloatField(null=True)
    cost_partial = models.BooleanField(default=False)
    usage_unreported = models.BooleanField(null=True)

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["id"], name="warlock_record_id")]
        indexes = [
            models.Index(fields=["background", "seq"], name="warlock_record_kept"),
            models.Index(fields=["background", "started_at"], name="warlock_record_started"),
            sparse_index("warlock_record_queued_by", "request_id"),
            sparse_index("warlock_record_client", "client_request_id"),
        ]


def _key(*values: str) -> str:
    return "CAST(" + " || ',' || ".join(f"quote({value})" for value in values) + " AS TEXT)"


class Count(Table):
    """How many records share some columns. Triggers keep these on SQLite, and on PostgreSQL they stay empty.

    `KEY` is the SQL that gives a record's `key`, exactly as the migration's index on `Record` has it.
    """

    key = models.TextField(primary_key=True)
    total = models.BigIntegerField()
    background = models.BooleanField()

    class Meta(Table.Meta):
        abstract = True


class KindCount(Count):
    KEY = _key(
        *("background", "kind", "method", "route", "status", "outcome"),
        *("finding_kinds", "run_finding_kinds", "min(run_count, 1)"),
    )

    kind = models.TextField()
    method = models.TextField(null=True)
    route = models.TextField(null=True)
    status = models.IntegerField(null=True)
    outcome = models.TextField()
    finding_kinds = models.TextField()
    run_finding_kinds = models.TextField()
    run_count = models.IntegerField()  # 1 for any number


class NameCount(Count):
    KEY = _key("background", "name")

    name = models.TextField()


class Detail(Table):
    seq = models.IntegerField(primary_key=True)
    summary = models.BinaryField()
    panels = models.BinaryField()
    quotable = models.BinaryField(null=True)  # the panels' parts that may quote content, until erased


class Bodies(Table):
    seq = models.IntegerField(primary_key=True)
    data = models.BinaryField()


class Log(Table):
    number = models.BigAutoField(primary_key=True)
    seq = models.IntegerField()
    at = models.FloatField()
    level = models.IntegerField()
    logger = models.TextField()
    message = models.TextField()
    data = models.BinaryField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["seq"], name="warlock_log_record"),
            models.Index(fields=["at", "level", "logger"], name="warlock_log_at"),
        ]


class Mail(Table):
    number = models.BigAutoField(primary_key=True)
    seq = models.IntegerField()
    at = models.FloatField()
    data = models.BinaryField()
    content = models.BinaryField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["seq"], name="warlock_mail_record"),
            models.Index(fields=["at"], name="warlock_mail_at"),
        ]
