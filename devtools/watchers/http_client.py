"""Outgoing requests of `http.client`, and so of `urllib`, bare urllib3 and all else that is built on it.

Their bodies are not read, so none counts as a model call.
"""

import functools
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from devtools.timeline import active_timeline
from traces.capture.exchange import Exchange
from traces.capture.sending import in_flight
from traces.safety import guard, guarded

# Kept on the connection: the request that is being composed, and the one that awaits its response.
_LINE, _SENT = "_warlock_line", "_warlock_sent"


@guarded
def _begin(connection: Any) -> Exchange | None:
    line, timeline = vars(connection).pop(_LINE, None), active_timeline()
    # `requests` and botocore send through here, and have a hook of their own.
    if line is None or timeline is None or ((outer := in_flight.get()) and outer.ending is None):
        return None
    exchange = Exchange(str(line[0]), _url(connection, str(line[1] or "/")))
    exchange.endpoint = None
    timeline.note_http(exchange)
    return exchange


def _url(connection: Any, target: str) -> str:
    if not target.startswith("/"):  # A proxy is given the whole address.
        return target
    host, port = connection.host, connection.port
    if connection._tunnel_host:
        host, port = connection._tunnel_host, connection._tunnel_port
    scheme = "https" if connection.default_port == 443 else "http"
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{scheme}://{host}{'' if port in (None, connection.default_port) else f':{port}'}{target}"


def _putrequest(put: Any, connection: Any, /, method: Any, url: Any, *args: Any, **kwargs: Any) -> Any:
    if active_timeline():
        vars(connection)[_LINE] = (method, url)
    return put(connection, method, url, *args, **kwargs)


def _endheaders(send: Any, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (exchange := _begin(connection)) is None:
        return send(connection, *args, **kwargs)
    result = _step(exchange, send, connection, *args, **kwargs)
    vars(connection)[_SENT] = exchange
    return result


def _getresponse(receive: Any, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (exchange := vars(connection).pop(_SENT, None)) is None:
        return receive(connection, *args, **kwargs)
    response: HTTPResponse = _step(exchange, receive, connection, *args, **kwargs)
    with guard("watching a response of http.client"):
        exchange.respond(response.status, response.headers.get("Content-Type", ""), "")
    exchange.finish("closed")
    return response


def _close(close: Any, connection: Any, /) -> Any:
    if exchange := vars(connection).pop(_SENT, None):
        exchange.finish("closed")
    return close(connection)


def _step(exchange: Exchange, method: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return method(*args, **kwargs)
    except BaseException as error:
        exchange.finish("error", error)
        raise


def _wrap(hook: Any) -> None:
    method = getattr(HTTPConnection, name := hook.__name__.removeprefix("_"))

    @functools.wraps(method)
    def watched(*args: Any, **kwargs: Any) -> Any:
        return hook(method, *args, **kwargs)

    setattr(HTTPConnection, name, watched)


def attach() -> None:
    for hook in (_putrequest, _endheaders, _getresponse, _close):
        _wrap(hook)
