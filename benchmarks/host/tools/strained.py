"""Warlock, in a project whose views do one thing at any size."""

import logging

from django.core.cache import cache
from django.core.mail import EmailMessage, send_mail
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

import traces
from benchmarks.host.tools.warlock import Warlock

logger = logging.getLogger("shop")


def _query(sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)


def _insert(sets):
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE IF NOT EXISTS numbers (number)")
        cursor.executemany("INSERT INTO numbers VALUES (%s)", [(number,) for number in range(sets)])


def _log_failure(fail, *arguments):
    try:
        fail(*arguments)
    except Exception:
        logger.exception("It failed")


def _descend(frames):
    return _descend(frames - 1) if frames else 1 / 0


def _raise_causes(count):
    error = None
    for number in range(count + 1):
        cause, error = error, LookupError(number)
        error.__cause__ = cause
    raise error


def _mail(text, addresses):
    send_mail(
        "News", text, "shop@example.com", [f"ada{n}@example.com" for n in range(addresses)], html_message=text
    )


ACTS = {
    "queries": lambda size: [_query("SELECT %s", [number]) for number in range(size)],
    "duplicates": lambda size: [_query("SELECT %s", [number // 2]) for number in range(2 * size)],
    "runs": lambda size: [traces.run("step")(lambda: None)() for _ in range(size)],
    "statement": lambda size: _query(f"SELECT '{'(x, ' * (size // 4)}'"),
    "parameters": lambda size: _query(f"SELECT 1 IN ({','.join(['%s'] * size)})", list(range(size))),
    "parameter": lambda size: _query("SELECT %s", ["x" * size]),
    "sets": _insert,
    "message": lambda size: logger.info("%s", "key=" * (size // 4)),
    "messages": lambda size: [logger.info("word " * 3800) for _ in range(size // 19_000)],
    "extra": lambda size: logger.info("Basket", extra={"items": list(range(size))}),
    "keys": lambda size: cache.get_many([f"price:{number}" for number in range(size)]),
    "mail": lambda size: _mail("<p>x " * (size // 5), 1),
    "addresses": lambda size: _mail("Hello", size),
    "attachments": lambda size: EmailMessage(
        to=["ada@example.com"], attachments=[("a.txt", "a", None)] * size
    ).send(),
    "frames": lambda size: _log_failure(_descend, size),
    "causes": lambda size: _log_failure(_raise_causes, size),
}


def act(request, name, size):
    ACTS[name](size)
    return HttpResponse()


@csrf_exempt
def echo(request):
    headers = {name: request.headers.get(name, "") for name in ("Content-Type", "Content-Encoding")}
    return HttpResponse(request.body, headers=headers)


@csrf_exempt
def form(request):
    return HttpResponse(len(request.POST))


def stream(request, size):
    return StreamingHttpResponse(b"word " * 20 for _ in range(size // 100))


class Strained(Warlock):
    def configure(self, settings):
        super().configure(settings)
        settings |= {"DATA_UPLOAD_MAX_MEMORY_SIZE": None, "DATA_UPLOAD_MAX_NUMBER_FIELDS": None}

    def urlpatterns(self):
        return [
            path("act/<name>/<int:size>", act),
            path("echo", echo),
            path("form", form),
            path("stream/<int:size>", stream),
        ]
