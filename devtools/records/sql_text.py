"""What a statement's text says: its shape, and which of its values are credentials."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from traces.masking import MASK, is_secret, mask_text

_CACHED_CHARACTERS = 5000
_TOKEN = re.compile(
    r"""(?P<literal>'(?:[^']++|'')*+'?)|(?P<slot>%s|%\(\w++\)s)|%%|--[^\n]*+|::\w++"""
    r"""|(?P<name>"[^"]*+"|`[^`]*+`)|(?P<word>[A-Za-z_]\w*+)(?P<call>\()?|(?P<mark>[(),])"""
)
_VALUE = re.compile(r"""("[^"]*+"|`[^`]*+`)|'(?:[^']++|'')*+'?|%s|%\(\w++\)s|\b\d++(?:\.\d++)?""")
_VALUE_LIST = re.compile(r"\?(?:\s*+,\s*+\?)++")
_ROW_LIST = re.compile(r"\(\?\)(?:\s*+,\s*+\(\?\))++")
_JSON_LOOKUP = re.compile(r"JSON_EXTRACT\(| [-#]>>? %s")
_WORD = re.compile(r"\w++")
_TOKEN_TABLE = re.compile(r'token["`]?(?:\.| \()')  # as in Django REST framework's `authtoken_token.key`
_SECRET_COLUMNS = frozenset({"session_key", "session_data"})
# Words that stand between a column and its value.
_LINKS = frozenset(
    {
        "like",
        "ilike",
        "in",
        "not",
        "is",
        "escape",
        "binary",
        "regexp",
        "any",
        "between",
        "as",
        "e",
        "when",
        "end",
    }
)


class Statement(NamedTuple):
    text: str  # masked
    shape: str  # without its values, and with a list of any length as one
    secret_slots: frozenset[int | str]  # positions and names of the parameters to mask
    is_select: bool
    looks_into_json: bool


def read(sql: str) -> Statement:
    return _read_cached(sql) if len(sql) <= _CACHED_CHARACTERS else _read(sql)


def _read(sql: str) -> Statement:
    slots: set[int | str] = set()
    pieces, done, position = [], 0, 0
    token_table = _TOKEN_TABLE.search(sql) is not None

    def hides(column: str) -> bool:
        return is_secret(column) or column.lower() in _SECRET_COLUMNS or (token_table and column == "key")

    for token, column in _values(sql) if any(map(hides, set(_WORD.findall(sql)))) else ():
        if token["slot"] and hides(column):
            slots.add(position if token[0] == "%s" else token[0][2:-2])
        elif hides(column) and token[0] not in ("''", "'\\'"):
            pieces += [sql[done : token.start()], f"'{MASK}'"]
            done = token.end()
        position += token[0] == "%s"
    text = mask_text("".join([*pieces, sql[done:]]))
    shape = _VALUE.sub(lambda match: match[1] or "?", text)
    shape = _ROW_LIST.sub("(?)", _VALUE_LIST.sub("?", shape))
    is_select = sql.lstrip("( \n\t")[:6].lower() == "select"
    return Statement(text, shape, frozenset(slots), is_select, _JSON_LOOKUP.search(sql) is not None)


_read_cached = functools.lru_cache(maxsize=1024)(_read)


def _values(sql: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each placeholder and string, with the column that it is compared with or assigned to."""
    insert = _Insert() if sql.lstrip()[:7].lower().startswith(("insert", "replace")) else None
    column = case_of = ""
    for token in _TOKEN.finditer(sql):
        word = (token["word"] or "").lower()
        if insert:
            insert.step(token, word)
        if token["slot"] or token["literal"]:
            yield token, (insert and insert.column()) or column
        elif token["name"]:
            column = token["name"][1:-1]
        elif word == "case":
            case_of = column
        elif word in ("then", "else"):
            column = case_of
        elif word and not token["call"] and word not in _LINKS:
            column = token["word"]


class _Insert:
    """Follows an INSERT's list of columns, and then the place in each row of values."""

    def __init__(self) -> None:
        self._columns: list[str] = []
        self._part = "columns"
        self._depth = self._index = 0

    def step(self, token: re.Match[str], word: str) -> None:
        if self._depth == 0 and word in ("values", "unnest", "on", "returning", "where"):
            self._part = "rows" if word in ("values", "unnest") and self._part != "rest" else "rest"
        elif self._depth == 0 and word == "select":
            self._part, self._index = "rows", 0
        elif self._part == "columns" and self._depth == 1 and (token["name"] or word):
            self._columns.append(token[0].strip('"`'))
        if token[0].endswith("(") and not token["literal"]:
            self._index *= self._depth > 0
            self._depth += 1
        elif token[0] == ")":
            self._depth -= 1
        elif token[0] == "," and self._depth <= 1:
            self._index += 1

    def column(self) -> str | None:
        return (
            self._columns[self._index] if self._part == "rows" and self._index < len(self._columns) else None
        )
