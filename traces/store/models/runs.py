"""AI runs. None of these tables holds content."""

from django.db import models

from traces.store.models.base import Table, sparse_index


class Run(Table):
    """The summary of a finished run, made again from its spans whenever they change."""

    seq = models.BigAutoField(primary_key=True)
    trace_id = models.TextField()
    request_id = models.TextField(null=True)
    client_request_id = models.TextField(null=True)
    record_id = models.TextField(null=True)  # the request or background job that it ran in
    session_id = models.TextField(null=True)
    started_at = models.FloatField()
    traits = models.TextField()  # see `traces.runs.traits`
    traits_hash = models.IntegerField()
    name = models.TextField()
    route = models.TextField()
    tally = models.BinaryField()
    call_tallies = models.BinaryField()
    data = models.BinaryField()

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["trace_id"], name="warlock_run_trace")]
        indexes = [
            # With the hash, a list finds the runs of a rare kind without reading the other rows.
            models.Index(fields=["started_at", "seq", "traits_hash"], name="warlock_run_started"),
            sparse_index("warlock_run_request", "request_id"),
            sparse_index("warlock_run_client", "client_request_id"),
            sparse_index("warlock_run_record", "record_id"),
            sparse_index("warlock_run_session", "session_id"),
        ]


class Block(Table):
    """The totals of a range of runs, grouped in each of the ways of `traces.runs.facets`."""

    id = models.BigIntegerField(primary_key=True)  # see `run_blocks.Range`
    earliest = models.FloatField()
    latest = models.FloatField()
    slot_s = models.IntegerField()  # 0 if the range has no runs
    by_total = models.BinaryField()
    by_slots = models.BinaryField()
    by_names = models.BinaryField()
    by_routes = models.BinaryField()
    by_models = models.BinaryField()
    by_sites = models.BinaryField()
    by_traits = models.BinaryField()

    class Meta(Table.Meta):
        db_table = "warlock_run_block"


class Span(Table):
    seq = models.BigAutoField(primary_key=True)
    trace_id = models.TextField()
    span_id = models.TextField()
    response_id = models.TextField(null=True)  # the provider's id for a call's answer
    data = models.BinaryField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["trace_id"], name="warlock_span_trace"),
            models.Index(fields=["span_id"], name="warlock_span_id"),
            sparse_index("warlock_span_response", "response_id"),
        ]


class Handoff(Table):
    """A call that asked for tools, under a key that the call bringing their results will compute too."""

    seq = models.BigAutoField(primary_key=True)
    key = models.TextField()
    trace_id = models.TextField()
    span_id = models.TextField()
    answered = models.BooleanField(default=False)
    data = models.BinaryField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(fields=["key"], name="warlock_handoff_key"),
            models.Index(fields=["trace_id"], name="warlock_handoff_trace"),
            models.Index(fields=["span_id"], name="warlock_handoff_span"),
        ]
