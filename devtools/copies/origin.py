"""Finds the line of the app, and of a template, that caused an entry."""

import functools
import os
import sys
from contextvars import ContextVar
from types import FrameType

from traces.callsite import is_app_file
from traces.capture.awaiting import awaiting_site

# The file, line and function, then the template and its line. A plain tuple, because every query makes one.
Origin = tuple[str | None, int, str | None, str | None, int]
NOWHERE: Origin = (None, 0, None, None, 0)

_APP, _COMPILED, _LIBRARY, _TEMPLATES, _EDGE, _LOOP = range(6)
# Past these the stack no longer says who asked: it is the server's, or that of a borrowed thread.
_EDGES = tuple(
    os.path.normpath(path)
    for path in (
        "/devtools/middleware.py",
        "/devtools/watchers/streaming.py",
        "/django/core/handlers/base.py",
        "/django/core/handlers/wsgi.py",
        "/django/core/handlers/asgi.py",
        "/asgiref/current_thread_executor.py",
        "/concurrent/futures/thread.py",
    )
)
_LOOPS = (os.path.normpath("/asyncio/events.py"), os.path.normpath("/asyncio/runners.py"))
_libraries: set[str] = set()  # Most frames are theirs, so these are passed over first.
# Who awaited the synchronous code that is running.
awaited_at: ContextVar[Origin] = ContextVar("warlock_awaited_at", default=NOWHERE)
# How many template renders the running code is inside.
rendering: ContextVar[int] = ContextVar("warlock_rendering", default=0)


@functools.cache
def _classify(file: str) -> int:
    if file.endswith(_EDGES):
        return _EDGE
    if file.endswith(_LOOPS):
        return _LOOP
    if file.endswith(os.path.normpath("/django/template/base.py")):
        return _TEMPLATES
    if is_app_file(file):
        return _APP if file.endswith(".py") else _COMPILED
    _libraries.add(file)
    return _LIBRARY


def origin() -> Origin:
    template: tuple[str | None, int] = (None, 0)
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        if frame.f_code.co_filename not in _libraries:
            code = frame.f_code
            kind = _classify(code.co_filename)
            if kind == _COMPILED and (jinja := frame.f_globals.get("__jinja_template__")):
                if template[0] is None:  # The frame's line is one of the Python that Jinja2 wrote.
                    template = str(jinja.name), jinja.get_corresponding_lineno(frame.f_lineno)
            elif kind <= _COMPILED:
                # A model's method or a custom tag may be the app's line, with a template above it.
                if template[0] is None and rendering.get():
                    template = _template_above(frame)
                return code.co_filename, frame.f_lineno, code.co_name, template[0], template[1]
            if kind == _LOOP and (site := awaiting_site()):  # as for the ORM's coroutines in `gather`
                return *site, *template
            if kind >= _EDGE:
                break
            if kind == _TEMPLATES and template[0] is None and code.co_name == "render_annotated":
                template = _template_line(frame)
        frame = frame.f_back
    return awaited_at.get()[:3] + template


def _template_above(frame: FrameType | None) -> tuple[str | None, int]:
    while frame is not None and frame.f_code.co_name != "render_annotated":
        frame = frame.f_back
    return _template_line(frame) if frame else (None, 0)


def _template_line(frame: FrameType) -> tuple[str | None, int]:
    node = frame.f_locals.get("self")
    source, token = getattr(node, "origin", None), getattr(node, "token", None)
    if source is None or token is None:
        return None, 0
    return str(source.template_name or source.name), token.lineno or 0
