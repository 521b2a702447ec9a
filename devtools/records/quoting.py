"""Sets apart what may quote a prompt, so that it can be deleted while the rest of a record stays."""

import re

from devtools.records.entries import Json

_WHOLE = ("query", "cache", "http")
_ADDRESSES = (("requestHeaders", "referer"), ("responseHeaders", "location"))
_LITERAL = re.compile(r"'[^']*(?:''[^']*)*'?")


def set_apart(panels: Json, quotable: Json) -> None:
    """Reading a record lays `quotable` back over `panels`."""
    for name in _WHOLE:
        if name in panels:
            quotable[name] = panels.pop(name)
    for group, name in _ADDRESSES:
        if group in panels and "?" in (address := panels[group].get(name, "")):
            quotable[group] = panels[group]
            panels[group] = panels[group] | {name: address.partition("?")[0]}
    if "queries" in panels:
        _set_literals_apart(panels["queries"], quotable["queries"])


def _set_literals_apart(queries: list[Json], quotable: list[Json]) -> None:
    for query, quoted in zip(queries, quotable, strict=True):
        if "'" in query["sql"]:
            quoted["sql"], query["sql"] = query["sql"], _LITERAL.sub("'…'", query["sql"])
