"""Template filters for figures. An unreported figure is a dash; a reported zero is 0."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.template import Library
from django.utils.html import format_html

register = Library()

UNREPORTED = "—"
NUMBER = int | float | Decimal
SIGNIFICANT_DIGITS = 3


@register.filter
def number(value: object) -> str:
    """12,345"""
    return f"{value:,.0f}" if isinstance(value, NUMBER) else UNREPORTED


@register.filter
def tokens(value: object) -> str:
    """Exact below a million, then 1.23M."""
    if isinstance(value, NUMBER) and value >= 1_000_000:
        return f"{value / 1_000_000:,.2f}M"
    return number(value)


@register.filter
def money(value: object) -> str:
    """Dollars to three significant digits and at least to the cent: $12.34, $0.0123, $0.0000042."""
    if not isinstance(value, NUMBER):
        return "unpriced"
    if not value:
        return "$0"
    places = max(2, SIGNIFICANT_DIGITS - 1 - Decimal(str(value)).adjusted())
    dollars, _, fraction = f"{value:,.{places}f}".partition(".")
    return f"${dollars}.{fraction.rstrip('0'):0<2}"


@register.filter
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


@register.filter
def percent(share: object) -> str:
    """A share of 1 as a percentage. Only none and all read as 0% and 100%."""
    if not isinstance(share, NUMBER):
        return UNREPORTED
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@register.filter
def filesize(count: object) -> str:
    if not isinstance(count, NUMBER):
        return UNREPORTED
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{float(count) / size:,.1f} {unit}"
    return f"{count} B"


@register.filter
def when(moment: object, style: str = "short") -> str:
    """A <time> that the browser shows in the viewer's zone. Takes ISO text, a datetime or epoch seconds.

    "short" leaves out today's date, "precise" adds milliseconds, and "full" always has the date.
    """
    if isinstance(moment, str) and moment:
        moment = datetime.fromisoformat(moment)
    elif isinstance(moment, int | float):
        moment = datetime.fromtimestamp(moment, UTC)
    if not isinstance(moment, datetime):
        return UNREPORTED
    utc = moment.astimezone(UTC)
    iso = utc.isoformat(timespec="milliseconds")
    return format_html('<time datetime="{}" data-style="{}">{} UTC</time>', iso, style, f"{utc:%H:%M:%S}")


@register.filter
def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


@register.filter
def get(mapping: object, key: str) -> Any:
    """A key's value. Unlike a dot, it never finds a dict's own `items`, `keys` or `values`."""
    return mapping.get(key) if isinstance(mapping, Mapping) else None


@register.filter
def pairs(mapping: object) -> list[tuple[Any, Any]]:
    """A dict's items, even if recorded data has a key named "items"."""
    return list(mapping.items()) if isinstance(mapping, Mapping) else []


@register.filter
def cost(priced: Mapping[str, Any]) -> str:
    """The cost of a run, span or aggregate. Where no usage was reported, no price is missing."""
    has_usage = priced.get("usage", {}).keys() - {"inputIncludesCache"}
    return money(priced.get("cost")) if has_usage or "cost" in priced else UNREPORTED


@register.filter
def cache_convention(usage: Mapping[str, Any]) -> str:
    """Whether a usage's input figure counts its cache tokens."""
    if "input" not in usage:
        return ""
    return "incl. cache" if usage["inputIncludesCache"] else "excl. cache"


@register.filter
def run_findings(run: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A run's findings for its badges. A cut-off answer always gets one, even in a collected run."""
    found: list[Mapping[str, Any]] = run["findings"]
    if any(finding["kind"] == "truncated" for finding in found):
        return found
    return [{"kind": "truncated"}] * run["truncatedTrips"] + found
