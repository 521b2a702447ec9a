"""Queries as JSON, with masked parameters."""

from typing import Any

from devtools.records import sql_text
from devtools.records.entries import Json, common, error_json
from devtools.records.secrets import Secrets
from devtools.timeline import Entry
from devtools.watchers.sql import MAX_PARAMETERS, MAX_SQL, Query
from traces.masking import MASK, is_secret, mask_value

_PLAIN = frozenset({int, bool, float, type(None)})


def learn_secrets(entries: list[Entry], secrets: Secrets) -> None:
    for entry in entries:
        query: Query = entry.data
        if slots := sql_text.read(query.sql).secret_slots:
            for params in _sets(query):
                for slot, value in _by_slot(params):
                    if slot in slots:
                        secrets.learn(value)


def queries_json(entries: list[Entry], started_at: float, secrets: Secrets) -> tuple[list[Json], list[Json]]:
    """Each query, and apart from it the fields that may quote content."""
    shown, quotable = [], []
    groups: dict[object, int] = {}
    firsts: dict[object, int] = {}
    for index, entry in enumerate(entries):
        query: Query = entry.data
        statement = sql_text.read(query.sql)
        fields = common(entry, started_at)
        fields["sql"], fields["alias"] = secrets.scrub(statement.text), query.alias
        fields["group"] = groups.setdefault((statement.shape, query.alias, entry.origin), len(groups))
        if query.exact and not query.many and query.sql.lstrip("( \n\t")[:6].lower() == "select":
            first = firsts.setdefault((query.sql, query.alias, _comparable(query.params)), index)
            if first != index:
                fields["duplicateOf"] = first
        shown.append(fields | _facts(query))
        quotable.append(_quotable(query, statement, secrets))
    return shown, quotable


def _facts(query: Query) -> Json:
    facts: Json = {} if query.rows is None else {"rows": query.rows}
    if query.many:
        facts |= {"many": True} | ({} if query.sets is None else {"paramSets": query.sets})
    if query.error:
        facts["error"] = {"type": query.error[0]}
    if not query.exact:
        facts["approximate"] = True
        if len(query.sql) == MAX_SQL:
            facts["sqlTruncated"] = True
        if query.total > MAX_PARAMETERS:
            facts["droppedParams"] = query.total - MAX_PARAMETERS
    return facts


def _quotable(query: Query, statement: sql_text.Statement, secrets: Secrets) -> Json:
    fields: Json = {}
    if query.params is not None:
        sets = [_masked(params, statement.secret_slots, secrets) for params in _sets(query)]
        fields["params"] = sets if query.many else sets[0]
    if query.error:
        fields["error"] = error_json(query.error, secrets)
    return fields


def _masked(params: Any, slots: frozenset[int | str], secrets: Secrets) -> Any:
    if type(params) is list and not slots:
        return [value if type(value) in _PLAIN else secrets.value(value) for value in params]
    if not isinstance(params, list | dict):
        return mask_value(params)
    masked = {
        slot: MASK
        if (slot in slots and value is not None) or is_secret(str(slot), value)
        else secrets.value(value)
        for slot, value in _by_slot(params)
    }
    return masked if isinstance(params, dict) else list(masked.values())


def _sets(query: Query) -> list[Any]:
    return query.params or [] if query.many else [query.params]


def _by_slot(params: Any) -> Any:
    return (
        params.items() if isinstance(params, dict) else enumerate(params if isinstance(params, list) else ())
    )


def _comparable(params: Any) -> object:
    return tuple(params.items() if isinstance(params, dict) else params or ())
