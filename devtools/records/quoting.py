"""Sets apart what may quote a prompt, so that it can be deleted while the rest of a record stays."""

import re

from devtools.records.entries import Json

_WHOLE = ("query", "cache", "http")
_ADDRESSES = {"requestHeaders": "referer", "responseHeaders": "location"}
_LITERAL = re.compile(r"'[^']*(?:''[^']*)*'?")


def set_apart(panels: Json, quotable: Json) -> None:
    """Reading a record lays `quotable` back over `panels`."""
    quotable |= {name: panels.pop(name) for name in _WHOLE if name in panels}
    for group, name in _ADDRESSES.items():
        if "?" in (address := panels.get(group, {}).get(name, "")):
            quotable[group] = panels[group]
            panels[group] = panels[group] | {name: address.partition("?")[0]}
    for query, quoted in zip(panels.get("queries", ()), quotable.get("queries", ()), strict=True):
        if "'" in query["sql"]:
            quoted["sql"], query["sql"] = query["sql"], _LITERAL.sub("'…'", query["sql"])
