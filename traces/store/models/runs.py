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
    name = models.TextField()
    status = models.TextField()
    model_names = models.TextField()  # lower case, each between two line feeds
    started_at = models.FloatField()
    duration = models.FloatField()
    input_includes_cache = models.BooleanField(null=True)
    input = models.BigIntegerField(null=True)
    output = models.BigIntegerField(null=True)
    total = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    cache_write_tokens = models.BigIntegerField(null=True)
    reasoning_tokens = models.BigIntegerField(null=True)
    cost_input = models.FloatField(null=True)
    cost_output = models.FloatField(null=True)
    cost_cached_input = models.FloatField(null=True)
    cost_cached_output = models.FloatField(null=True)
    cost_reasoning = models.FloatField(null=True)
    cost_hosted_tools = models.FloatField(null=True)
    cost_partial = models.BooleanField()
    data = models.BinaryField()

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(fields=["trace_id"], name="warlock_run_trace")]
        indexes = [
            models.Index(fields=["started_at"], name="warlock_run_started"),
            sparse_index("warlock_run_request", "request_id"),
            sparse_index("warlock_run_client", "client_request_id"),
            sparse_index("warlock_run_record", "record_id"),
            sparse_index("warlock_run_session", "session_id"),
        ]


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
