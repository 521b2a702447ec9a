"""What to say when a package is missing, as after `git pull` under an editable install."""

from importlib.util import find_spec

FIX = "Install Warlock again, which brings in what it needs: pip install -e path/to/django-warlock"

# The modules of the dependencies that 0.1.0 did not have.
_ADDED = ("jinja2", "markupsafe")


def problem() -> str | None:
    """Names the packages that are missing, if any is. It imports none of them."""
    missing = [name for name in _ADDED if find_spec(name) is None]
    return f"Warlock needs {' and '.join(missing)}, which this environment lacks." if missing else None


def explain(error: ModuleNotFoundError) -> str:
    return f"{problem() or f'{error}.'} {FIX}"
