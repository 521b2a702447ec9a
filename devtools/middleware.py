"""The middleware that records each request, and mounts the dashboard."""

import fnmatch
import functools
import re
from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase

from devtools import mount, watchers
from devtools.recording import Recording
from devtools.timeline import HTTP
from devtools.watchers import http, streaming
from traces import conf
from traces.context import current_scope, last_call_id
from traces.safety import guard, report


class WarlockMiddleware:
    """Put it first in MIDDLEWARE. While DEBUG is off it records nothing, and the mount point is a 404."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self.is_async = iscoroutinefunction(get_response)
        if self.is_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> Any:
        if mount.owns(request):
            return mount.arespond(request) if self.is_async else mount.respond(request)
        if not settings.DEBUG:
            return self.get_response(request)
        if self.is_async:
            return self._serve_async(request)
        with _Visit(request) as visit:
            return visit.answered(self.get_response(request))

    async def _serve_async(self, request: HttpRequest) -> HttpResponseBase:
        with _Visit(request) as visit:
            return visit.answered(await self.get_response(request))


class _Visit:
    """The bookkeeping around one request."""

    __slots__ = ("_recording", "_request", "_token")

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        try:
            self._recording = _begin(request)
        except Exception as fault:
            self._recording = None
            report("recording a request", fault)

    def __enter__(self) -> "_Visit":
        if self._recording:
            self._token = current_scope.set(self._recording)
            if last_call_id.get():  # A server's thread still has the last request's.
                last_call_id.set(None)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if recording := self._recording:
            if kind is not GeneratorExit:  # A coroutine that was dropped is closed in another context.
                current_scope.reset(self._token)
            if error is not None and recording.http:
                with guard("recording a request that raised"):
                    http.note_handled(recording.http, self._request)
                recording.finish(error)

    def answered(self, response: HttpResponseBase) -> HttpResponseBase:
        if recording := self._recording:
            try:
                http.note_response(recording, self._request, response)
                if isinstance(response, StreamingHttpResponse) and streaming.follow(recording, response):
                    return response
            except Exception as fault:
                report("recording a response", fault)
            recording.finish()
        return response


def _begin(request: HttpRequest) -> Recording | None:
    if _ignored(conf.current().ignore_paths)(request.path):
        return None
    if (mark := request.__dict__.get(http.MARK)) and mark.timeline.ended_at is None:
        return None  # The middleware is listed twice.
    watchers.install()
    recording = Recording(HTTP, request.path)
    http.note_request(recording, request)
    return recording.begin()


@functools.lru_cache(maxsize=4)
def _ignored(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match
