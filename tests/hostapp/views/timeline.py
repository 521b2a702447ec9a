"""Views that give each watcher something to see."""

import asyncio
import io
import json
import logging

from django.core.cache import cache
from django.core.mail import EmailMultiAlternatives
from django.db import IntegrityError, transaction
from django.db.models import F
from django.http import FileResponse, HttpResponse, JsonResponse, StreamingHttpResponse
from django.template import engines
from django.urls import path

import traces
from tests.hostapp.models import Author, Book

logger = logging.getLogger("shop.orders")


def everything(request, number):
    author, _ = Author.objects.get_or_create(name="Ada")
    Book.objects.bulk_create(Book(author=author, title=f"Book {n}") for n in range(number))
    logger.warning("Listing %d books", number, extra={"books": Book.objects.all()})
    cache.get("shelf")
    cache.set("shelf", number)
    mail = EmailMultiAlternatives("Your books", "Plain", "shop@example.com", ["ada@example.com"])
    mail.attach_alternative("<b>Rich</b><script>alert(1)</script>", "text/html")
    mail.attach("list.csv", "a,b", "text/csv")
    mail.send()
    template = engines["django"].from_string(
        "<ul>\n{% for book in books %}\n{{ book.author.name }}{% endfor %}"
    )
    return HttpResponse(template.render({"books": Book.objects.all()}))


def own_run(request):
    with traces.run(request.GET["name"]):
        Author.objects.filter(name=request.GET["name"]).exists()
    return JsonResponse({"id": traces.current_request_id()})


async def own_run_async(request):
    async with traces.run(request.GET["name"]):
        await asyncio.sleep(0.01)
        await Author.objects.filter(name=request.GET["name"]).aexists()
    return JsonResponse({"id": traces.current_request_id()})


async def gathered(request):
    name = request.GET["name"]
    found = await asyncio.gather(
        Author.objects.filter(name=name).acount(), Book.objects.filter(title=name).acount()
    )
    return JsonResponse(found, safe=False)


def stream(request):
    def chunks():
        yield "first\n"
        with traces.run("in the stream"):
            Author.objects.count()
        if "fail" in request.GET:
            raise ValueError("broke in mid-stream")
        yield b"last\n"

    return StreamingHttpResponse(chunks())


async def stream_async(request):
    async def chunks():
        yield "first\n"
        async with traces.run("in the stream"):
            await Author.objects.acount()
        if "fail" in request.GET:
            raise ValueError("broke in mid-stream")
        yield b"last\n"

    return StreamingHttpResponse(chunks())


def broken(request):
    books = Book.objects.all()  # noqa: F841
    try:
        {}["missing"]
    except KeyError as error:
        raise ValueError("no such shelf") from error


def duplicate(request):
    try:
        with transaction.atomic():
            Author.objects.create(name="Twice")
            Author.objects.create(name="Twice")
    except IntegrityError:
        return JsonResponse({"caught": True, "left": Author.objects.filter(name="Twice").count()})


def sell(request):
    return JsonResponse({"changed": Book.objects.update(sold=F("sold") + 1)})


def echo(request):
    return JsonResponse(json.loads(request.body))


def raw_size(request):
    return JsonResponse({"size": sum(map(len, iter(lambda: request.read(65536), b"")))})


def upload(request):
    return JsonResponse({name: len(file.read()) for name, file in request.FILES.items()})


def download(request):
    return FileResponse(io.BytesIO(b"x" * 10_000), filename="report.txt")


urlpatterns = [
    path("timeline/everything/<int:number>/", everything),
    *(
        path(f"timeline/{view.__name__}/", view)
        for view in (
            *(own_run, own_run_async, gathered, stream, stream_async, broken),
            *(duplicate, sell, echo, raw_size, upload, download),
        )
    ),
]
