"""Template filters, mostly for figures. An unreported figure is a dash; a reported zero is 0."""

import json
from collections.abc import Iterable, Mapping, Sized
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from markupsafe import Markup

from devtools.source import names
from traces.times import as_datetime

UNREPORTED = "—"
NUMBER = int | float | Decimal
SIGNIFICANT_DIGITS = 3


def number(value: object) -> str:
    """12,345"""
    return f"{value:,.0f}" if isinstance(value, NUMBER) else UNREPORTED


def tokens(value: object) -> str:
    """Exact below a million, then 1.23M."""
    if isinstance(value, NUMBER) and value >= 1_000_000:
        return f"{Decimal(value) / 1_000_000:,.2f}M"  # An import's figure may be past any float.
    return number(value)


def money(value: object) -> str:
    """Dollars to three significant digits and at least to the cent: $12.34, $0.0123, $0.0000042."""
    if not isinstance(value, NUMBER):
        return "unpriced"
    if not value:
        return "$0"
    places = max(2, SIGNIFICANT_DIGITS - 1 - Decimal(str(value)).adjusted())
    dollars, _, fraction = f"{value:,.{places}f}".partition(".")
    return f"${dollars}.{fraction.rstrip('0'):0<2}"


def duration(ms: object) -> str:
    """Milliseconds in the unit that reads best: 0.42 ms, 850 ms, 1.2 s, 3 min 05 s."""
    if not isinstance(ms, NUMBER):
        return UNREPORTED
    if ms < 9.95:
        return f"{round(float(ms), 2 if ms < 1 else 1):g} ms"
    if ms < 999.5:
        return f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def percent(share: object) -> str:
    """A share of 1 as a percentage. Only none and all read as 0% and 100%."""
    if not isinstance(share, NUMBER):
        return UNREPORTED
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def filesize(count: object) -> str:
    if not isinstance(count, NUMBER):
        return UNREPORTED
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{float(count) / size:,.1f} {unit}"
    return f"{count} B"


def when(moment: object, style: str = "short") -> str:
    """A <time> that the browser shows in the viewer's zone. Takes ISO text, a datetime or epoch seconds.

    "short" leaves out today's date, "precise" adds milliseconds, and "full" always has the date.
    """
    if isinstance(moment, str) and moment:
        moment = datetime.fromisoformat(moment)
    elif isinstance(moment, int | float):
        moment = as_datetime(moment)
    if not isinstance(moment, datetime):
        return UNREPORTED
    iso = moment.astimezone(UTC).isoformat(timespec="milliseconds")
    return Markup(f'<time datetime="{iso}" data-style="{style}">{iso[11:19]} UTC</time>')


def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def join(values: object, joint: str) -> object:
    """Recorded data may have a single value where a list is usual."""
    return joint.join(map(str, values)) if isinstance(values, list | tuple) else values


def pluralize(count: object, endings: str = "s") -> str:
    """The ending for a number or a list. Two endings, as in "y,ies", are for one and for any other count."""
    one, _, other = endings.rpartition(",")
    return one if (len(count) if isinstance(count, Sized) else count) == 1 else other


def short_site(site: str) -> str:
    return names.short(site)


def stretches(frames: Iterable[Mapping[str, Any]]) -> list[tuple[bool, list[Mapping[str, Any]]]]:
    """A traceback, innermost first, cut where it enters or leaves the app's own code."""
    return [(is_app, list(run)) for is_app, run in groupby([*frames][::-1], lambda frame: frame["app"])]


def cost(priced: Mapping[str, Any]) -> str:
    """The cost of a run, span or aggregate. Where no usage was reported, no price is missing."""
    has_usage = priced.get("usage", {}).keys() - {"inputIncludesCache"}
    return money(priced.get("cost")) if has_usage or "cost" in priced else UNREPORTED


def cache_convention(usage: Mapping[str, Any]) -> str:
    """Whether a usage's input figure counts its cache tokens."""
    if "input" not in usage:
        return ""
    return "incl. cache" if usage["inputIncludesCache"] else "excl. cache"


ALL = (
    *(number, tokens, money, cost, cache_convention, duration, percent, filesize, when),
    *(pretty_json, as_text, clip, join, pluralize, short_site, stretches),
)
