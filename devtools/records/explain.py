"""Asks a host database how it would run a recorded SELECT. The query itself is never run."""

import re
from contextlib import closing
from typing import Any

from django.db import Error, connections

from traces.masking import MASK, mask_message

Json = dict[str, Any]

# These name a plan without running the statement. Oracle's EXPLAIN writes to a table instead.
_PREFIXES = {"sqlite": "EXPLAIN QUERY PLAN", "postgresql": "EXPLAIN", "mysql": "EXPLAIN"}
_QUOTED = re.compile(r"""'[^']*+'|"[^"]*+"|`[^`]*+`""")
_NOT_PLAIN = re.compile(
    r"""[;'"`#$]|--|/\*|\b(into|insert|update|delete|merge|for\s+(key\s+)?share|lock\s+in)\b""", re.IGNORECASE
)


class NotExplained(Exception):
    """The message says why, for the user."""


def refusal(query: Json) -> str | None:
    """Why this entry of a record's `queries` cannot be explained, or None if it can."""
    if query.get("many") or not _is_plain_select(query["sql"]):
        return "Only a plain, single SELECT can be explained."
    if query.get("sqlTruncated") or query.get("droppedParams"):
        return "This query was too long to be recorded whole."
    if "params" not in query and re.search(r"%s|%\(\w+\)s", _QUOTED.sub("", query["sql"])):
        return "This query's parameters are not kept."
    if query["alias"] not in connections:
        return f"This process has no database called {query['alias']!r}."
    vendor = connections[query["alias"]].vendor
    return None if vendor in _PREFIXES else f"Explain is not available for {vendor}."


def _is_plain_select(sql: str) -> bool:
    sql = sql.strip().removesuffix(";")
    # Engines disagree on where a string with a backslash ends. So no `;` passes, even inside quotes.
    if ";" in sql or not re.match(r"[\s(]*select\b", sql, re.IGNORECASE):
        return False
    return not _NOT_PLAIN.search(_QUOTED.sub(" ", sql))


def explain(query: Json) -> Json:
    """`{columns, rows, approximate}`. It is approximate if a stand-in took the place of a masked value."""
    if reason := refusal(query):
        raise NotExplained(reason)
    params = query.get("params")
    # A connection of its own, so that the app's transaction and query log are untouched.
    with closing(connections.create_connection(query["alias"])) as connection:
        try:
            with connection.cursor() as cursor:
                cursor.execute(f"{_PREFIXES[connection.vendor]} {query['sql']}", params)
                columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
        except (Error, TypeError, ValueError, LookupError) as error:
            raise NotExplained(f"The database refused: {mask_message(str(error).strip())[:500]}") from error
    return {
        "columns": columns,
        "rows": [[mask_message(str(cell)) for cell in row] for row in rows],
        "approximate": bool(query.get("approximate")) or MASK in f"{query['sql']}{params}",
    }
