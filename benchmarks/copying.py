"""Repeats one day of made-up records on later days. SQLite copies a row twenty times as fast as Python makes one."""

from datetime import UTC, datetime, timedelta

DAY_S = 86400
ID_PREFIXES = ("request", "run", "root", "session")


def repeat(seed: int, days: int) -> None:
    """Add that many later days to a store that holds one day, which `filling` wrote with this seed."""
    from traces.store import run_sealing
    from traces.store.batch import transaction
    from traces.store.models.requests import Bodies, Detail, Record
    from traces.store.models.runs import Run, Span

    with transaction() as batch:
        [(first,)] = batch.sql("SELECT MIN(started_at) FROM warlock_run")
        tables = [Record, Detail, Bodies, Run, Span]
        counts = {t: batch.sql(f"SELECT COALESCE(MAX(seq), 0) FROM {t._meta.db_table}")[0][0] for t in tables}
    for day in range(1, days + 1):
        with transaction() as batch:
            batch.sql("PRAGMA cache_size=-200000")
            for table, count in counts.items():
                columns = [_shifted(field, seed, first, day, count) for field in table._meta.fields]
                names = ", ".join(f'"{field.column}"' for field in table._meta.fields)
                source = f"SELECT {', '.join(columns)} FROM {table._meta.db_table} WHERE seq <= {count}"
                batch.sql(f"INSERT INTO {table._meta.db_table} ({names}) {source}")
            run_sealing.note_written(batch, counts[Run])


def _shifted(field, seed: int, first: float, day: int, count: int) -> str:
    """SQL for a column's value on a later day."""
    column = f'"{field.column}"'
    if field.name in ("seq", "started_at"):
        return f"{column} + {day * (count if field.name == 'seq' else DAY_S)}"
    is_json = field.name in ("data", "summary")
    if not (is_json or field.name == "id" or field.name.endswith("_id")):
        return column
    for prefix in ID_PREFIXES:
        column = f"replace({column}, '{prefix}-{seed}-', '{prefix}-{seed}.{day}-')"
    if field.model.__name__ == "Span" and is_json:
        for time in ("'$.startedAt'", "'$.endedAt'"):
            column = f"json_set({column}, {time}, json_extract(CAST(data AS TEXT), {time}) + {day * DAY_S})"
    elif is_json:
        start = datetime.fromtimestamp(first, UTC).date()
        for date in (start + timedelta(n) for n in (2, 1, 0)):  # The latest first, so that none moves twice.
            column = f"replace({column}, '{date}T', '{date + timedelta(day)}T')"
    return f"CAST({column} AS BLOB)" if is_json else column
