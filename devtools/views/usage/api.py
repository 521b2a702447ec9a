"""`/api/usage`, and the query that the Usage tab shares with it."""

import time
from datetime import UTC, tzinfo
from functools import cache
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.responses import json_response
from devtools.views.usage import intervals
from devtools.views.usage.intervals import DAY, HOUR, MINUTE, Intervals
from traces.store import usage
from traces.times import iso

PERIODS_S = {"15m": 15 * MINUTE, "1h": HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY, "all": None}
ZONE_COOKIE = "warlock_zone"  # set by the page's script, for its own path alone


def find_usage(request: HttpRequest, window: params.Window) -> tuple[Intervals, dict[str, Any]]:
    extent = usage.extent()
    period = _intervals(request, extent or (time.time(), time.time()))
    figures = usage.report(period.edges, window.limit, window.offset)
    header = {"since": iso(period.edges[0]), "until": iso(period.edges[-1]), "timeZone": str(period.zone)}
    kept = {"oldestKept": iso(extent[0])} if extent else {}
    return period, header | kept | {"interval": period.width_s * 1000} | figures


def _intervals(request: HttpRequest, extent: tuple[float, float]) -> Intervals:
    zone, period = _zone(request), params.choice(request, "period", PERIODS_S)
    since, until = _bound(request, "since"), _bound(request, "until")
    if since is None and until is None:
        length_s, now = PERIODS_S[period or "all"], time.time()
        return intervals.covering(*((now - length_s, now) if length_s else extent), zone)
    if period:
        raise params.BadParameter("Give either period, or since and until.")
    if since is not None and until is not None and since >= until:
        raise params.BadParameter("since must be before until.")
    given = [bound for bound in (since, until) if bound is not None]
    start = min(extent[0], given[0]) // 1 - 1 if since is None else since
    end = max(extent[1], given[0]) // 1 + 1 if until is None else until
    return intervals.between(start, end, zone)


def _bound(request: HttpRequest, name: str) -> float | None:
    moment = params.moment(request, name)
    if moment is not None and not intervals.FIRST_TIME <= moment <= intervals.LAST_TIME:
        raise params.BadParameter(f"{name} must be between the years 1970 and 8900.")
    return moment


def _zone(request: HttpRequest) -> tzinfo:
    """A browser's zone that this system does not know gives UTC, which the page then names."""
    asked = params.text(request, "tz")
    name = (asked or unquote(request.COOKIES.get(ZONE_COOKIE, "UTC"))).lower()
    if name != "utc" and name in _zone_names():
        return ZoneInfo(_zone_names()[name])
    if asked and name != "utc":
        raise params.BadParameter("tz must be the name of a time zone, such as Europe/Berlin.")
    return UTC


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def usage_report(request: HttpRequest) -> HttpResponse:
    return json_response(find_usage(request, params.window(request))[1])
