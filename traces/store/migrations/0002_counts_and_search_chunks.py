"""Counts of records by kind and by name, and a smaller search index."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations, models

# For each table of counts: its columns, and their values for a row of `warlock_record`.
_KIND = ("background", "kind", "method", "route", "status", "outcome", "finding_kinds", "run_finding_kinds")
_COUNTED = {
    "warlock_kindcount": {name: f"{{0}}{name}" for name in _KIND} | {"run_count": "min({0}run_count, 1)"},
    "warlock_namecount": {"background": "{0}background", "name": "{0}name"},
}


class KeepCounts(migrations.operations.base.Operation):
    """On SQLite. A later migration that remakes `warlock_record` drops these triggers, and must add them again."""

    def state_forwards(self, app_label: str, state: Any) -> None:
        pass

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        if schema_editor.connection.vendor == "sqlite":
            for table, columns in _COUNTED.items():
                for statement in _statements(table, columns):
                    schema_editor.execute(statement, None)


def _statements(table: str, columns: dict[str, str]) -> Iterator[str]:
    key = "CAST(" + " || ',' || ".join(f"quote({value})" for value in columns.values()) + " AS TEXT)"
    own, new, old = (key.format(row) for row in ("", "NEW.", "OLD."))
    insert, values = f"INSERT INTO {table} (key, total, {', '.join(columns)})", ", ".join(columns.values())
    add = f"{insert} VALUES ({new}, 1, {values.format('NEW.')}) ON CONFLICT (key) DO UPDATE SET total = total + 1;"
    remove = f"DELETE FROM {table} WHERE key = {old} AND total = 1;"
    remove += f"UPDATE {table} SET total = total - 1 WHERE key = {old};"
    yield f"CREATE INDEX {table}_records ON warlock_record ({own}, started_at)"
    yield f"{insert} SELECT {own}, COUNT(*), {values.format('')} FROM warlock_record GROUP BY 1"
    yield f"CREATE TRIGGER {table}_insert AFTER INSERT ON warlock_record BEGIN {add} END"
    yield f"CREATE TRIGGER {table}_delete AFTER DELETE ON warlock_record BEGIN {remove} END"
    changed = f"AFTER UPDATE OF {', '.join(columns)} ON warlock_record WHEN {old} != {new}"
    yield f"CREATE TRIGGER {table}_update {changed} BEGIN {remove} {add} END"


class Migration(migrations.Migration):
    readers_need_it = False

    dependencies = [
        ("warlock", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Chunk",
            fields=[
                ("newest", models.BigIntegerField(primary_key=True, serialize=False)),
                ("oldest", models.BigIntegerField()),
                ("is_full", models.BooleanField()),
                ("grams", models.BinaryField()),
                ("texts", models.BinaryField()),
                ("mentions", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="KindCount",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("total", models.BigIntegerField()),
                ("background", models.BooleanField()),
                ("kind", models.TextField()),
                ("method", models.TextField(null=True)),
                ("route", models.TextField(null=True)),
                ("status", models.IntegerField(null=True)),
                ("outcome", models.TextField()),
                ("finding_kinds", models.TextField()),
                ("run_finding_kinds", models.TextField()),
                ("run_count", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="NameCount",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("total", models.BigIntegerField()),
                ("background", models.BooleanField()),
                ("name", models.TextField()),
            ],
        ),
        migrations.DeleteModel(
            name="Mention",
        ),
        migrations.DeleteModel(
            name="Passage",
        ),
        migrations.AddField(
            model_name="record",
            name="usage_unreported",
            field=models.BooleanField(null=True),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("request_id__isnull", False)),
                fields=["request_id"],
                name="warlock_record_queued_by",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("client_request_id__isnull", False)),
                fields=["client_request_id"],
                name="warlock_record_client",
            ),
        ),
        KeepCounts(),
    ]
