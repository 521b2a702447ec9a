"""Queries as JSON, with masked parameters."""

import re
from contextlib import suppress
from typing import Any

from devtools.copies.sql import MAX_PARAMETERS, MAX_SQL, Query
from devtools.records import sql_text
from devtools.records.entries import Json, common, error_json
from devtools.records.secrets import Secrets
from devtools.timeline import Entry
from traces.formats.jsontext import loads
from traces.masking import MASK, is_secret, mask_value

_PLAIN = frozenset({int, bool, float, type(None)})
_JSON_KEY = re.compile(r'[\w$."\[\]-]{1,200}')


def queries_json(entries: list[Entry], started_at: float, secrets: Secrets) -> tuple[list[Json], list[Json]]:
    """Each query, and apart from it the fields that may quote content."""
    statements = [_with_json_keys(sql_text.read(entry.data.sql), entry.data) for entry in entries]
    for entry, statement in zip(entries, statements, strict=True):
        if statement.secret_slots:
            _learn(entry.data, statement.secret_slots, secrets)
        if not statement.is_select:
            _learn_seeds(entry.data, secrets)
    shown, quotable = [], []
    groups: dict[object, int] = {}
    firsts: dict[object, int] = {}
    for index, (entry, statement) in enumerate(zip(entries, statements, strict=True)):
        query: Query = entry.data
        fields = common(entry, started_at)
        fields["sql"], fields["alias"] = secrets.scrub(statement.text), query.alias
        likeness = (statement.shape, query.alias, entry.origin, query.for_report)
        fields["group"] = groups.setdefault(likeness, len(groups))
        if query.for_report:
            fields["errorPage"] = True
        if query.rows is not None:
            fields["rows"] = query.rows
        if query.many or query.error or not query.exact:
            fields |= _facts(query)
        elif statement.is_select and not query.for_report:
            first = firsts.setdefault((query.sql, query.alias, _comparable(query.params)), index)
            if first != index:
                fields["duplicateOf"] = first
        shown.append(fields)
        quotable.append(_quotable(query, statement, secrets))
    return shown, quotable


def _with_json_keys(statement: sql_text.Statement, query: Query) -> sql_text.Statement:
    """In `filter(data__password=...)` the name is a parameter too, and the value is the next other one."""
    if not statement.looks_into_json or query.many or type(query.params) is not list:
        return statement
    slots, key = set(statement.secret_slots), None
    for slot, value in enumerate(query.params):
        last = value[-1] if type(value) is list and value else value
        if key is not None and value != key:
            slots.add(slot)
            key = None
        elif type(last) is str and _JSON_KEY.fullmatch(last) and is_secret(last):
            key = value
    return statement._replace(secret_slots=frozenset(slots))


def _learn(query: Query, slots: frozenset[int | str], secrets: Secrets) -> None:
    for params in _sets(query):
        for slot, value in _by_slot(params):
            if slot in slots:
                secrets.learn(value)


def _learn_seeds(query: Query, secrets: Secrets) -> None:
    """Recovery codes are made from one. PostgreSQL is given a JSON field as data, and the others as text."""
    for params in _sets(query):
        for _, value in _by_slot(params):
            if type(value) is dict:
                secrets.learn_vague(value, "seed")
            elif type(value) is str and '"seed"' in value:
                with suppress(ValueError):
                    secrets.learn_vague(loads(value.encode(errors="replace")), "seed")


def _facts(query: Query) -> Json:
    facts: Json = {}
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
    if query.params is not None and query.many:
        fields["params"] = [_masked(params, statement.secret_slots, secrets) for params in query.params]
    elif query.params is not None:
        fields["params"] = _masked(query.params, statement.secret_slots, secrets)
    if query.error:
        fields["error"] = error_json(query.error, secrets)
    return fields


def _masked(params: Any, slots: frozenset[int | str], secrets: Secrets) -> Any:
    if type(params) is list and not slots:
        return params if _PLAIN.issuperset(map(type, params)) else secrets.value(params)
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
