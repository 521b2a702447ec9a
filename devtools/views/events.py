"""The event stream's route."""

from django.http import HttpRequest, StreamingHttpResponse
from django.urls import path

from devtools import stream
from devtools.views import params


def events(request: HttpRequest) -> StreamingHttpResponse:
    return stream.respond(request, everything=params.flag(request, "all"))


urlpatterns = [path("api/stream", events)]
