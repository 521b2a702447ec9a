"""Fixtures for the host app in this process."""

from contextlib import ExitStack

import pytest
from django.core import mail
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection
from django.test import AsyncClient, Client, override_settings

KEPT_TABLES = {"auth_permission", "django_content_type", "django_migrations"}


@pytest.fixture
def override():
    """`override(DEBUG=False)` changes Django settings until the test ends."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(override_settings(**settings))


@pytest.fixture(scope="session")
def host_database():
    """The host's tables, in a file that subprocesses share."""
    call_command("migrate", verbosity=0)


@pytest.fixture
def db(host_database):
    """The host's database, emptied after the test."""
    yield
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - KEPT_TABLES:
            cursor.execute(f'DELETE FROM "{table}"')


@pytest.fixture
def client(warlock):
    cache.clear()
    mail.outbox = []
    return Client(headers={"Host": "localhost"})


class LocalAsyncClient(AsyncClient):
    """Django's async client always sends `Host: testserver`, and joins a second Host to it."""

    def request(self, **request):
        others = [header for header in request["headers"] if header != (b"host", b"testserver")]
        host = [] if b"host" in dict(others) else [(b"host", b"localhost")]
        return super().request(**{**request, "headers": host + others})


@pytest.fixture
def async_client(client):
    return LocalAsyncClient()
