"""Where the templates and static files are, and the addresses of the latter."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import django_htmx
from xxhash import xxh64_hexdigest

from devtools.views.links import href

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the templates and static files inside the package; a checkout has them beside it.
ASSETS = _PACKAGE / "_assets" if (_PACKAGE / "_assets").is_dir() else _PACKAGE.parent
# By its name, the standard library would import it, and `warlock run` lends packages to Warlock alone.
HTMX = str(files(django_htmx) / "static/django_htmx/htmx-2.min.js")


@cache
def version() -> str:
    """Changes with any file, so that a page costs one request and one line of the server's log."""
    paths = sorted(str(found) for found in (ASSETS / "static").rglob("*") if found.is_file())
    return xxh64_hexdigest(b"".join(Path(found).read_bytes() for found in (*paths, HTMX)))


def asset_url(name: str) -> str:
    """A file under static/, at an address that the browser may cache for good."""
    return href(f"static/v{version()}/{name}")
