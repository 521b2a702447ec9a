"""Outgoing requests of the standard library's `urllib`. Their bodies are not read, so none counts as a model call."""

import functools
from types import ModuleType
from typing import Any

from devtools.timeline import active_timeline
from traces.capture.exchange import Exchange
from traces.safety import guard, guarded


@guarded
def _begin(request: Any) -> Exchange | None:
    if (timeline := active_timeline()) is None:
        return None
    exchange = Exchange(request.get_method(), request.full_url)
    exchange.endpoint = None
    timeline.note_http(exchange)
    return exchange


def attach(module: ModuleType) -> None:
    do_open = module.AbstractHTTPHandler.do_open

    @functools.wraps(do_open)
    def watched(self: object, http_class: object, req: object, **options: Any) -> Any:
        if (exchange := _begin(req)) is None:
            return do_open(self, http_class, req, **options)
        try:
            response = do_open(self, http_class, req, **options)
        except BaseException as error:
            exchange.finish("error", error)
            raise
        with guard("watching a response of urllib"):
            exchange.respond(response.status, response.headers.get("Content-Type", ""), "")
        exchange.finish("closed")
        return response

    module.AbstractHTTPHandler.do_open = watched
