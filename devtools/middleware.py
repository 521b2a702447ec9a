"""The middleware that records each request, and mounts the dashboard."""

import fnmatch
import functools
import re
from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from devtools import mount, watchers
from devtools.recording import HTTP, Recording
from devtools.watchers import http, streaming
from traces import conf
from traces.context import current_scope, last_call_id
from traces.safety import guard, guarded
from traces.snapshot import clip

HEADER = "X-Request-ID"
MAX_ID_CHARACTERS = 500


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
        self._recording = _begin(request)

    def __enter__(self) -> "_Visit":
        if self._recording:
            self._token = current_scope.set(self._recording)
            last_call_id.set(None)  # A server's thread still has the last request's.
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if recording := self._recording:
            if kind is not GeneratorExit:  # A coroutine that was dropped is closed in another context.
                current_scope.reset(self._token)
            if error is not None:
                with guard("recording a request that raised"):
                    http.note_handled(recording, self._request)
                recording.finish(error)

    def answered(self, response: HttpResponseBase) -> HttpResponseBase:
        if recording := self._recording:
            followed = False
            with guard("recording a response"):
                _stamp(recording, response)
                http.note_response(recording, self._request, response)
                followed = streaming.follow(recording, response)
            if not followed:
                recording.finish()
        return response


@guarded
def _begin(request: HttpRequest) -> Recording | None:
    if _ignored(conf.current().ignore_paths)(request.path):
        return None
    if (mark := request.__dict__.get(http.MARK)) and mark.recording.ended_at is None:
        return None  # The middleware is listed twice.
    watchers.install()
    recording = Recording(HTTP, request.path, None, _tidy(request.META.get("HTTP_X_REQUEST_ID", "")))
    http.note_request(recording, request)
    return recording


@functools.lru_cache(maxsize=4)
def _ignored(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


def _stamp(recording: Recording, response: HttpResponseBase) -> None:
    chosen = response.headers.get(HEADER)
    # A view may return one response object again and again, with the header that it was given here.
    if chosen is None or chosen == response.__dict__.get("_warlock_id"):
        response.headers[HEADER] = response.__dict__["_warlock_id"] = recording.record_id
    elif (chosen := _tidy(chosen)) not in (None, recording.record_id, recording.client_request_id):
        recording.client_request_id, recording.renamed = chosen, True


def _tidy(request_id: object) -> str | None:
    return clip(request_id.strip(), MAX_ID_CHARACTERS) or None if isinstance(request_id, str) else None
