"""Who may see the dashboard: a local client, under a local host name, from the dashboard's own origin."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port

from traces import conf

logger = logging.getLogger("warlock.guard")

ADDRESS_HEADERS = (
    "X-Forwarded-For",
    "X-Original-Forwarded-For",
    "X-Real-IP",
    "X-Client-IP",
    "X-Cluster-Client-IP",
    "X-Envoy-External-Address",
    "CF-Connecting-IP",
    "Fastly-Client-IP",
    "Fly-Client-IP",
    "True-Client-IP",
)
FORWARDED_FOR = re.compile(r"(?:^|[;,])\s*for\s*=([^;,]*)", re.IGNORECASE)
WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([^:]*):\d+")
QUOTED_CHARACTERS = 100


def refusal(request: HttpRequest) -> HttpResponse | None:
    """The answer for a request that may not reach the dashboard, or None if it may."""
    if not settings.DEBUG:
        return _not_found()
    if hint := _client_hint(request) or _host_hint(request):
        _log_once(hint)
        return _not_found()
    if _is_cross_origin(request):
        return JsonResponse({"error": "Warlock does not answer requests from another origin."}, status=403)
    return None


def _not_found() -> HttpResponse:
    return HttpResponse(status=404, headers={"Cache-Control": "no-store", "Content-Length": "0"})


@lru_cache(maxsize=256)
def _log_once(hint: str) -> None:
    logger.warning("Warlock refused a request: %s", hint)


def _client_hint(request: HttpRequest) -> str | None:
    for text in _clients(request):
        if not text:
            return "the client has no IP address, as on a Unix socket. Serve the app on a loopback port."
        address = _parse_address(text)
        if address is None:
            return (
                f"the client address {text[:QUOTED_CHARACTERS]!r} is not an IP address, "
                'so it cannot be checked against WARLOCK["DASHBOARD_CLIENTS"].'
            )
        if not _is_allowed(address):
            shown = str(address)[:QUOTED_CHARACTERS]
            return f'the client {shown!r} is not local. To allow it, add it to WARLOCK["DASHBOARD_CLIENTS"].'
    return None


def _is_allowed(address: IPv4Address | IPv6Address) -> bool:
    return address.is_loopback or any(address in network for network in conf.current().dashboard_clients)


def _clients(request: HttpRequest) -> list[str]:
    peer, forwarded = request.META.get("REMOTE_ADDR", ""), list(_forwarded_clients(request))
    server = getattr(request, "scope", {}).get("server")
    # An ASGI server that trusts proxies puts a forwarded address in the peer's place. All that is then known
    # of the real peer is the address that it connected to.
    if server and _parse_address(peer) in map(_parse_address, forwarded):
        return [peer, *forwarded, server[0]]
    return [peer, *forwarded]


def _forwarded_clients(request: HttpRequest) -> Iterator[str]:
    """Every client that a proxy names. A tunnel arrives over loopback, and only these give it away."""
    for header in ADDRESS_HEADERS:
        yield from filter(str.strip, request.headers.get(header, "").split(","))
    yield from FORWARDED_FOR.findall(request.headers.get("Forwarded", ""))


def _parse_address(text: str) -> IPv4Address | IPv6Address | None:
    text = text.strip().strip('"')
    if match := WITH_PORT.fullmatch(text):
        text = match[1] or match[2] or ""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _host_hint(request: HttpRequest) -> str | None:
    """Stops DNS rebinding. `get_host` is no use here: it obeys ALLOWED_HOSTS and X-Forwarded-Host."""
    header = request.headers.get("Host", "").strip().lower()
    name, _port = split_domain_port(header)
    if name == "localhost" or name.endswith(".localhost") or _parse_address(name):
        return None
    if not {header, name, header.partition(":")[0]}.isdisjoint(conf.current().dashboard_hosts):
        return None
    shown = (name or header)[:QUOTED_CHARACTERS]
    return f'the host name {shown!r} is not local. To allow it, add it to WARLOCK["DASHBOARD_HOSTS"].'


def _is_cross_origin(request: HttpRequest) -> bool:
    """Browsers say where a request comes from, in headers that a page cannot forge. Others say nothing."""
    site = request.headers.get("Sec-Fetch-Site")
    if site == "same-origin":
        return False
    if (origin := request.headers.get("Origin")) is not None:
        return site is not None or origin.lower().partition("://")[2] != request.headers["Host"].lower()
    return site not in (None, "none") and not _follows_link(request)


def _follows_link(request: HttpRequest) -> bool:
    """Another site may link to a page: it opens in a tab that the site cannot read."""
    return request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
