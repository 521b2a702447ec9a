"""Recorded queries for reading: values filled in, laid out and coloured. None of this is ever run."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import sqlparse
from django.db import connections
from markupsafe import Markup, escape
from sqlparse import lexer, tokens
from sqlparse.exceptions import SQLParseError

from devtools.views.legible import legible
from devtools.views.wording import one_line
from traces.store.requests import Json

# sqlparse's time grows with the length times the number of groups. These bound both.
MAX_FORMATTED_CHARACTERS = 4000
MAX_LAID_OUT_GROUPS = 40
LISTED_VALUES = 12
LISTED_ROWS = 5

_PLACEHOLDER = re.compile(r"%(?:%|s|\((\w+)\)s)")
_PLACEHOLDERS = re.compile(r"%s((?:, %s){3,})?")
_STRING = r"'(?:[^']++|'')*+'"
_VALUE = re.compile(rf"{_STRING}|-?\d++(?:\.\d++)?|%s|NULL")
_ITEM = rf"(?:{_VALUE.pattern})"
_LONG_LIST = re.compile(
    rf"""{_STRING}|"[^"]*+"|\(((?:{_ITEM},\s*+){{{LISTED_VALUES}}})((?:{_ITEM},\s*+){{3,}}+{_ITEM})(?=\))"""
)
_ROW = re.compile(rf"\((?:{_STRING}|[^()']++)*+\)")
_MANY_ROWS = re.compile(
    rf"{_STRING}|(VALUES (?:{_ROW.pattern},\s*+){{{LISTED_ROWS}}})((?:{_ROW.pattern},\s*+)++{_ROW.pattern})"
)
_GROUP = re.compile(r"\(|\bWHEN\b", re.IGNORECASE)
_COLUMNS = re.compile(
    r"""^(SELECT (?:DISTINCT )?)(?:[\w"`.]++(?: AS [\w"`]++)?, )++[\w"`.]++(?: AS [\w"`]++)?(?= FROM )"""
)
_NAME = re.compile(rf"""({_STRING})|(?:["`]\w++["`]\.)?["`](\w++)["`]""")
_COLOURS = (
    (tokens.Keyword, "keyword"),
    (tokens.String.Single, "value"),
    (tokens.Number, "value"),
    (tokens.Name.Placeholder, "value"),
    (tokens.Comment, "comment"),
)


def literal(value: Any, backslash_escapes: bool = False) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool | int | float):
        return str(value).upper() if isinstance(value, bool) else str(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.replace("\\", "\\\\") if backslash_escapes else text
    return "'{}'".format(text.replace("'", "''"))


def with_values(query: Json, backslash_escapes: bool = False) -> str:
    """The statement with each kept value in its place. One that ran many times keeps its placeholders."""
    sql: str = query["sql"]
    params = query.get("params")
    if query.get("many") or not isinstance(params, list | dict):
        return sql
    values, positions = params if isinstance(params, dict) else dict(enumerate(params)), count()

    def fill(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        slot = found[1] or next(positions)
        value = literal(values[slot], backslash_escapes) if slot in values else found[0]
        starts_a_comment = value.startswith("-") and sql.endswith("-", 0, found.start())
        return f" {value}" if starts_a_comment else value

    return _PLACEHOLDER.sub(fill, sql)


def for_pasting(query: Json) -> str:
    """Each value stays one literal in the query's own database, and no character of it acts on a terminal."""
    is_mysql = query["alias"] in connections and connections[query["alias"]].vendor == "mysql"
    exact = with_values(query, backslash_escapes=is_mysql)
    shown = legible(exact)
    differs = query.get("approximate") or shown != exact
    return f"-- Some of this was cut, or is shown by a stand-in.\n{shown}" if differs else shown


def summary(query: Json, values: bool = True) -> str:
    """One line, without a list of plain columns, quotes around names, or the table before each column."""
    short = query | {"sql": _COLUMNS.sub(r"\1…", query["sql"])[:1000]}
    short["sql"] = _NAME.sub(lambda found: found[1] or found[2], short["sql"])
    return one_line(with_values(short) if values else _PLACEHOLDERS.sub(_blank, short["sql"]))


def _blank(found: re.Match[str]) -> str:
    return "?, …" if found[1] else "?"


def parameters(query: Json) -> list[tuple[object, str]]:
    """Each value by its name or position. For `executemany`, each set of values."""
    params = query.get("params")
    if params is None:
        return []
    listed = params if isinstance(params, list) else [params]
    named = params.items() if isinstance(params, dict) else enumerate(listed, 1)
    return [(name, _value_set(value) if query.get("many") else literal(value)) for name, value in named]


def _value_set(values: Any) -> str:
    return f"({', '.join(map(literal, values))})" if isinstance(values, list) else literal(values)


def formatted(query: Json) -> str:
    """HTML. A comment marks each place where something is left out."""
    sql = _LONG_LIST.sub(_fewer_values, _MANY_ROWS.sub(_fewer_rows, with_values(query)))
    shown, rest = sql[:MAX_FORMATTED_CHARACTERS], len(sql) - MAX_FORMATTED_CHARACTERS
    html = Markup().join(_coloured(_laid_out(shown)))
    if rest > 0:
        html += Markup(f'\n<span class="sql-comment">/* {rest:,} more characters */</span>')
    return html


def _fewer_rows(found: re.Match[str]) -> str:
    return f"{found[1]}/* {len(_ROW.findall(found[2])):,} more rows */" if found[1] else found[0]


def _fewer_values(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    return f"({found[1]}/* {len(_VALUE.findall(found[2])):,} more */"


def _laid_out(sql: str) -> str:
    if len(_GROUP.findall(sql)) > MAX_LAID_OUT_GROUPS:
        return sql
    try:
        return str(sqlparse.format(sql, reindent=True, wrap_after=72))
    except SQLParseError:  # It refuses very deep nesting.
        return sql


def _coloured(sql: str) -> Iterator[str]:
    for kind, text in lexer.tokenize(sql):  # type: ignore[no-untyped-call]
        colour = next((name for family, name in _COLOURS if kind in family), None)
        yield Markup(f'<span class="sql-{colour}">{escape(text)}</span>') if colour else escape(text)
