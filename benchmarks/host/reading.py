"""Finds every read that Warlock offers, and times it inside the server."""

import html
import re
import time
from collections import Counter, deque
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from django.urls import Resolver404

from benchmarks.host import site
from benchmarks.host.tools.warlock import api
from devtools.views.routing import _resolver
from traces.store.connection import session

MOUNT = "/__warlock/"
ENDLESS = {"api/stream"}
LINK = re.compile(rf'="{MOUNT}([^"#]*)')
LINKS_FOR_A_ROUTE = 3

# Filters, and routes that no page links to. A route that neither these nor a link reaches fails the row's check.
ASKED = """
ai?status=failed ai?model=gpt-4o ai?requestId={request} ai?run={large_run} ai?offset={deep}
ai/spans?run={large_run}
api/ai?status=failed api/ai?model=gpt-4o api/ai?requestId={request} api/ai?offset={deep} api/ai/runs/{large_run}
requests?path=every requests?finding=any requests?status=5xx requests/{large_request}
requests/{large_request}/exception requests/{large_request}/curl requests/{large_request}/rows
requests/{large_request}/queries/0/text
api/requests?path=every api/requests?finding=any api/requests?hasRuns=false api/requests?offset={deep}
api/requests/{large_request} logs?q=table api/logs?q=nowhere api/logs?level=error
traces/{conversation} api/conversations?offset={deep_conversation} api/conversations/{conversation}
api/conversations/{conversation}/export calls/{call} traces/-/compare?a={first_call}&b={call}
api/calls/{call} api/calls/{call}/request api/calls/{call}/curl api/calls/{call}/python
api/calls/{call}/changes?since={first_call} api/parts/{part} traces/-/messages?call={call}&stop=40
traces/-/tokens?call={call}
search?q=walnut search?q=nowhere api/search?q=walnut api/search?q=nowhere
"""


def totals():
    return {
        "requests": api("requests?limit=1")["total"],
        "runs": api("ai?limit=1")["aggregate"]["traces"],
    }


def pages(samples, seconds):
    """Times by address, starting with the first view's; the number of routes, and those that nothing reached."""
    ids, routes = _ids(), [str(route.pattern) for route in _resolver().url_patterns if _is_read(route)]
    named = {template.format(**ids): template for template in ASKED.split()}
    listed = [*(route for route in routes if not re.search("[<^]", route)), *named]
    waiting = deque((address, False) for address in listed)
    times, seen, followed, reached = {}, set(), Counter(), set()
    while waiting:
        address, is_link = waiting.popleft()
        route, shape = _shape(address)
        if route not in routes or (is_link and (shape in seen or followed[route] >= LINKS_FOR_A_ROUTE)):
            continue
        seen.add(shape)
        first, (status, body) = _timed(_getter(address))
        if status >= 400:
            continue
        reached.add(route)
        followed[route] += is_link
        times[f"/{named.get(address, shape)}"] = [first, *_times(_getter(address), samples, seconds)]
        waiting += ((html.unescape(link), True) for link in LINK.findall(body.decode(errors="replace")))
        waiting.append((f"api/{address}", True))  # Its JSON twin, if it has one.
    return times, len(routes), [route for route in routes if route not in reached]


def commands(samples, seconds):
    """The reads of `warlock dump`, `export` and `mcp`, without the start of a process."""
    from devtools.cli.agent.server import _Tools
    from devtools.cli.dump import listing, transcript
    from traces.store.log import transfer

    ids, tools = _ids(), _Tools(content=True)
    reads = {
        "warlock dump": lambda: listing.lines(50),
        "warlock dump ID": lambda: transcript.lines(ids["conversation"]),
        "warlock export ID": lambda: transfer.export(ids["conversation"]),
        "mcp list_requests": tools.list_requests,
        "mcp get_request": lambda: tools.get_request(ids["large_request"]),
        "mcp list_runs": tools.list_runs,
        "mcp get_run": lambda: tools.get_run(ids["large_run"]),
        "mcp get_call": lambda: tools.get_call(ids["call"]),
    }
    with session():
        return {name: [_timed(read)[0], *_times(read, samples, seconds)] for name, read in reads.items()}


def _is_read(route):
    return "GET" in getattr(route.callback, "methods", ("GET",)) and str(route.pattern) not in ENDLESS


def _as_a_server_gives_it(address):
    parts = urlsplit(address)
    return f"{unquote(parts.path, 'latin-1')}?{parts.query}"


def _getter(address):
    target = MOUNT + _as_a_server_gives_it(address)
    return lambda: site.fetch(target)


def _shape(address):
    """Its route, and that with the names of its parameters."""
    parts = urlsplit(address)
    try:
        route = str(_resolver().resolve("/" + unquote(parts.path)).tried[-1][-1].pattern)
    except Resolver404:
        return None, None
    names = "&".join(sorted({name for name, _ in parse_qsl(parts.query)}))
    return route, f"{route}?{names}" if names else route


def _timed(read):
    """Milliseconds waited and of CPU, and the result."""
    started, cpu = time.perf_counter(), time.thread_time()
    result = read()
    return ((time.perf_counter() - started) * 1000, (time.thread_time() - cpu) * 1000), result


def _times(read, samples, seconds):
    times, deadline = [], time.monotonic() + seconds
    while not times or (len(times) < samples and time.monotonic() < deadline):
        times.append(_timed(read)[0])
    return times


def _ids():
    """The newest records are the large ones."""
    requests, conversations = api("requests?limit=2"), api("conversations?limit=1")
    large, last = requests["requests"]
    conversation = conversations["conversations"][0]["id"]
    items = [item for trace in api(f"conversations/{conversation}")["traces"] for item in trace["items"]]
    calls = [item for item in items if item["kind"] == "request"]
    return {
        "request": last["id"],
        "large_request": large["id"],
        "large_run": api(f"ai?requestId={large['id']}")["runs"][0]["traceId"],
        "conversation": conversation,
        "first_call": calls[0]["spanId"],
        "call": calls[-1]["spanId"],
        "part": quote(calls[-1]["messages"][-1]["parts"][0]["ref"]),
        "deep": requests["total"] // 2,
        "deep_conversation": conversations["total"] // 2,
    }
