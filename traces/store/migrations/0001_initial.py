from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Block",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("earliest", models.FloatField()),
                ("latest", models.FloatField()),
                ("slot_s", models.IntegerField()),
                ("by_total", models.BinaryField()),
                ("by_slots", models.BinaryField()),
                ("by_names", models.BinaryField()),
                ("by_routes", models.BinaryField()),
                ("by_models", models.BinaryField()),
                ("by_sites", models.BinaryField()),
                ("by_traits", models.BinaryField()),
            ],
            options={
                "db_table": "warlock_run_block",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Bodies",
            fields=[
                ("seq", models.IntegerField(primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Body",
            fields=[
                ("hash", models.BinaryField(primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Detail",
            fields=[
                ("seq", models.IntegerField(primary_key=True, serialize=False)),
                ("summary", models.BinaryField()),
                ("panels", models.BinaryField()),
                ("quotable", models.BinaryField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("conversation", models.TextField(primary_key=True, serialize=False)),
                ("at", models.FloatField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("hash", models.BinaryField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Running",
            fields=[
                ("span_id", models.TextField(primary_key=True, serialize=False)),
                ("trace_id", models.TextField()),
                ("seen_at", models.FloatField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Setting",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Bundle",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("conversation", models.TextField()),
                ("hashes", models.BinaryField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["conversation"], name="warlock_bundle_conversation")],
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.TextField()),
                ("session_id", models.TextField(null=True)),
                ("is_imported", models.BooleanField()),
                ("is_single", models.BooleanField()),
                ("trace_count", models.IntegerField()),
                ("touched_at", models.FloatField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(
                        fields=["is_single", "touched_at", "trace_count"], name="warlock_conversation_age"
                    ),
                    models.Index(
                        condition=models.Q(("session_id__isnull", False)),
                        fields=["session_id"],
                        name="warlock_conversation_session",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("id",), name="warlock_conversation_id")],
            },
        ),
        migrations.CreateModel(
            name="Events",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("conversation", models.TextField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["conversation", "seq"], name="warlock_event_conversation")],
            },
        ),
        migrations.CreateModel(
            name="Handoff",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.TextField()),
                ("trace_id", models.TextField()),
                ("span_id", models.TextField()),
                ("answered", models.BooleanField(default=False)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["key"], name="warlock_handoff_key"),
                    models.Index(fields=["trace_id"], name="warlock_handoff_trace"),
                    models.Index(fields=["span_id"], name="warlock_handoff_span"),
                ],
            },
        ),
        migrations.CreateModel(
            name="HeldSpan",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("trace_id", models.TextField()),
                ("held_at", models.FloatField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["trace_id"], name="warlock_held_trace"),
                    models.Index(fields=["held_at"], name="warlock_held_at"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Holding",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("conversation", models.TextField()),
                ("hash", models.BinaryField()),
                ("data", models.BinaryField(null=True)),
                ("original", models.BinaryField(null=True)),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["conversation"], name="warlock_holding_conversation")],
                "constraints": [
                    models.UniqueConstraint(fields=("hash", "conversation"), name="warlock_holding_hash")
                ],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.BigIntegerField()),
                ("conversation", models.TextField()),
                ("call", models.TextField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["key"], name="warlock_link_key"),
                    models.Index(fields=["conversation"], name="warlock_link_conversation"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                ("seq", models.IntegerField()),
                ("at", models.FloatField()),
                ("level", models.IntegerField()),
                ("logger", models.TextField()),
                ("message", models.TextField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["seq"], name="warlock_log_record"),
                    models.Index(fields=["at", "level", "logger"], name="warlock_log_at"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                ("seq", models.IntegerField()),
                ("at", models.FloatField()),
                ("data", models.BinaryField()),
                ("content", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["seq"], name="warlock_mail_record"),
                    models.Index(fields=["at"], name="warlock_mail_at"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("conversation", models.TextField()),
                ("hash", models.BinaryField()),
                ("body", models.BinaryField(null=True)),
                ("call", models.TextField()),
                ("kind", models.TextField()),
                ("at", models.FloatField()),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["conversation"], name="warlock_mention_conversation")],
                "constraints": [
                    models.UniqueConstraint(fields=("hash", "conversation"), name="warlock_mention_hash")
                ],
            },
        ),
        migrations.CreateModel(
            name="Queued",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("task_id", models.TextField()),
                ("request_id", models.TextField()),
                ("client_request_id", models.TextField(null=True)),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["task_id"], name="warlock_queued_task")],
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("seq", models.IntegerField(primary_key=True, serialize=False)),
                ("id", models.TextField()),
                ("background", models.BooleanField()),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("request_id", models.TextField(null=True)),
                ("client_request_id", models.TextField(null=True)),
                ("method", models.TextField(null=True)),
                ("route", models.TextField(null=True)),
                ("status", models.IntegerField(null=True)),
                ("outcome", models.TextField()),
                ("started_at", models.FloatField()),
                ("duration", models.FloatField()),
                ("query_count", models.BigIntegerField()),
                ("finding_kinds", models.TextField()),
                ("run_count", models.IntegerField(default=0)),
                ("run_finding_kinds", models.TextField(default="")),
                ("cost", models.FloatField(null=True)),
                ("cost_partial", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["background", "seq"], name="warlock_record_kept"),
                    models.Index(fields=["background", "started_at"], name="warlock_record_started"),
                ],
                "constraints": [models.UniqueConstraint(fields=("id",), name="warlock_record_id")],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("trace_id", models.TextField()),
                ("request_id", models.TextField(null=True)),
                ("client_request_id", models.TextField(null=True)),
                ("record_id", models.TextField(null=True)),
                ("session_id", models.TextField(null=True)),
                ("started_at", models.FloatField()),
                ("traits", models.TextField()),
                ("traits_hash", models.IntegerField()),
                ("name", models.TextField()),
                ("route", models.TextField()),
                ("tally", models.BinaryField()),
                ("call_tallies", models.BinaryField()),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["started_at", "seq", "traits_hash"], name="warlock_run_started"),
                    models.Index(
                        condition=models.Q(("request_id__isnull", False)),
                        fields=["request_id"],
                        name="warlock_run_request",
                    ),
                    models.Index(
                        condition=models.Q(("client_request_id__isnull", False)),
                        fields=["client_request_id"],
                        name="warlock_run_client",
                    ),
                    models.Index(
                        condition=models.Q(("record_id__isnull", False)),
                        fields=["record_id"],
                        name="warlock_run_record",
                    ),
                    models.Index(
                        condition=models.Q(("session_id__isnull", False)),
                        fields=["session_id"],
                        name="warlock_run_session",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("trace_id",), name="warlock_run_trace")],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("site", models.TextField()),
                ("path", models.TextField()),
                ("digest", models.TextField()),
                ("edited_while_running", models.BooleanField()),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("site",), name="warlock_site_site")],
            },
        ),
        migrations.CreateModel(
            name="Span",
            fields=[
                ("seq", models.BigAutoField(primary_key=True, serialize=False)),
                ("trace_id", models.TextField()),
                ("span_id", models.TextField()),
                ("response_id", models.TextField(null=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["trace_id"], name="warlock_span_trace"),
                    models.Index(fields=["span_id"], name="warlock_span_id"),
                    models.Index(
                        condition=models.Q(("response_id__isnull", False)),
                        fields=["response_id"],
                        name="warlock_span_response",
                    ),
                ],
            },
        ),
    ]
