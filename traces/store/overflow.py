from traces.store.batch import Batch
from traces.store.models.base import Table


def newest_surplus(batch: Batch, table: type[Table], keep: int) -> int | None:
    """The highest `seq` that is not among the table's newest `keep` rows, if there is one."""
    name = table._meta.db_table
    # The span of the numbers bounds the count, and takes no scan.
    span = f"(SELECT MAX(seq) FROM {name}) - (SELECT MIN(seq) FROM {name})"
    rows = batch.sql(
        f"SELECT CASE WHEN {span} >= %s THEN (SELECT seq FROM {name} ORDER BY seq DESC LIMIT 1 OFFSET %s) END",
        [keep, keep],
        reads=[table],
    )
    seq: int | None = rows[0][0]
    return seq
