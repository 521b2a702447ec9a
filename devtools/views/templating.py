"""The template engine. Jinja compiles to Python, and renders a long page several times as fast as Django's."""

import sys
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from devtools.views import filters, findings, links, marks
from devtools.views.health import dock_context
from devtools.views.shipped import ASSETS, asset_url


class _Missing(jinja2.ChainableUndefined):
    """What was not recorded prints as nothing, and is neither more nor less than a number."""

    def __gt__(self, other: object) -> bool:  # type: ignore[override]
        return False

    __lt__ = __gt__  # type: ignore[assignment]


_MISSING = _Missing()


class _Environment(jinja2.Environment):
    """On a dict, a dot finds only keys: recorded data may have one named `items`, or lack one named `get`."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        return obj.get(attribute, _MISSING) if isinstance(obj, dict) else getattr(obj, attribute, _MISSING)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return obj.get(argument, _MISSING) if isinstance(obj, dict) else super().getitem(obj, argument)


class _Bytecode(jinja2.FileSystemBytecodeCache):
    """Compiled templates lie with Python's own bytecode, and like it are written only where that is allowed."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                super().dump_bytecode(bucket)


@cache
def engine() -> jinja2.Environment:
    found = _Environment(
        loader=jinja2.FileSystemLoader(ASSETS / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=_Missing,
        bytecode_cache=_Bytecode(
            str(Path(cache_from_source(__file__)).parent), f"%s.jinja-{jinja2.__version__}"
        ),
    )
    found.filters |= {function.__name__: function for function in (*filters.ALL, *findings.FILTERS)}
    functions = (links.href, dock_context, marks.icon, marks.status, marks.http_status, marks.call_site)
    found.globals |= {function.__name__: function for function in functions} | {"asset": asset_url}
    return found
