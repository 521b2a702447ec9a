import pytest
from django.http import HttpResponse
from django.urls import re_path


class OneView:
    """A URLconf that sends every path to one view."""

    def __init__(self, view):
        self.urlpatterns = [re_path(r"^", view)]


@pytest.fixture
def route(override):
    return lambda view: override(ROOT_URLCONF=OneView(view))


@pytest.fixture
def visit(client, warlock, route):
    """Run a function as the view of one request, and return that request's record."""

    def visit(work, method="get", path="/", **options):
        route(lambda request: answer if isinstance(answer := work(request), HttpResponse) else HttpResponse())
        response = getattr(client, method)(path, **options)
        return warlock.request(response["X-Request-ID"])

    return visit


@pytest.fixture
def stored_bytes(warlock):
    if "DATABASE" in warlock.keys:
        pytest.skip("This test reads the files of an SQLite store.")

    def read():
        warlock.flush()
        return b"".join(file.read_bytes() for file in warlock.data_dir.iterdir())

    return read
