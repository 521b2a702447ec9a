"""Requests that are hard to show: awkward text in every field, and very much of one thing."""

import logging
from contextlib import suppress

from django.core.cache import cache
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends import dummy
from django.db import DatabaseError, connection
from django.http import HttpResponse, StreamingHttpResponse
from django.template import Context, Engine, Origin, Template
from django.urls import path, re_path

import traces
from devtools import recording
from tests.hostapp.models import Author
from tests.hostapp.sdks import openai_client

AWKWARD = "\"'><img src=x class=injected>{{ 7|add:7 }}{% now 'Y' %}\x1b[31m\u202e" + "w" * 150
ASK = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def awkward_work(request):
    import httpx

    with traces.run(AWKWARD), traces.tool(AWKWARD, origin=AWKWARD), connection.cursor() as cursor:
        for _ in range(2):
            cursor.execute("SELECT %s", [AWKWARD])
        with suppress(DatabaseError):
            cursor.execute(f"SELECT {AWKWARD}")
    logging.getLogger(AWKWARD).error(AWKWARD + "\0", extra={AWKWARD: AWKWARD})
    cache.validate_key = lambda key: None
    cache.get(AWKWARD)
    del cache.validate_key
    mail = EmailMultiAlternatives(AWKWARD, AWKWARD, AWKWARD, [AWKWARD], headers={"X-Note": AWKWARD})
    mail.attach(AWKWARD, "text", "text/plain")
    dummy.EmailBackend().send_messages([mail])
    source = Template("{{ authors.count }}", Origin(AWKWARD, AWKWARD), AWKWARD, Engine())
    source.render(Context({"authors": Author.objects}))
    httpx.get(f"http://{request.get_host()}/ping/", params={"q": AWKWARD})


def awkward(request, rest):
    awkward_work(request)
    request.POST.dict()
    with recording.record(
        AWKWARD, AWKWARD, request_id=traces.current_request_id(), attributes={AWKWARD: AWKWARD}
    ):
        Author.objects.count()

    def chunks():
        yield AWKWARD
        raise ValueError(AWKWARD)

    return StreamingHttpResponse(chunks(), headers={"X-Note": AWKWARD})


def many_queries(request):
    """Each query has a shape of its own, but for the last ones, which repeat."""
    with connection.cursor() as cursor:
        for number in range(int(request.GET.get("different", 0))):
            cursor.execute(f"SELECT {number} AS column_{number}")
    for number in range(int(request.GET.get("alike", 0))):
        Author.objects.filter(pk=number).exists()
    return HttpResponse()


def many_values(request):
    return HttpResponse(len(Author.objects.filter(pk__in=range(10_000)).order_by("name")))


def many_calls(request):
    client = openai_client()
    with traces.run("Long run"):
        for number in range(int(request.GET["count"])):
            client.chat.completions.create(**ASK)
            with traces.tool(f"step {number}"):
                Author.objects.count()
    return HttpResponse()


def html_mail(request):
    mail = EmailMultiAlternatives("Rich mail", "Plain words", "shop@example.com", ["ada@example.com"])
    mail.attach_alternative(request.body.decode(), "text/html")
    return HttpResponse(mail.send())


urlpatterns = [
    re_path(r"^pages/awkward/(?P<rest>[\s\S]*)", awkward),
    *(path(f"pages/{view.__name__}/", view) for view in (many_queries, many_values, many_calls, html_mail)),
]
