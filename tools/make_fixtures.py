"""Write this release's store and export, which every later one must open: `python -m tools.make_fixtures`.

Those of a release that has them are never written again.
"""

import gc
import gzip
import logging
import tempfile
import tomllib
from pathlib import Path
from types import FunctionType

import django
import openai
from django.conf import settings
from django.core.mail import send_mail
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.test import Client
from django.urls import path

import traces
from example.provider import ScriptedProvider
from tests.transcript.sample import hold_sample

ROOT = Path(__file__).resolve().parent.parent


def orders(request: HttpRequest) -> JsonResponse:
    with traces.run("take order"), traces.tool("stock"), connection.cursor() as cursor:
        cursor.execute("SELECT %s", [7])
    logging.getLogger("shop").warning("Low on tents")
    send_mail("Your order", "It is on its way.", "shop@example.com", ["customer@example.com"])
    return JsonResponse({"ordered": True})


urlpatterns = [path("orders/", orders)]


def disguise_call_sites() -> None:
    """The fixtures must not name the machine that made them."""
    for function in [found for found in gc.get_objects() if type(found) is FunctionType]:
        file = Path(function.__code__.co_filename)
        if file.is_relative_to(ROOT / "tests") or file.is_relative_to(ROOT / "tools"):
            function.__code__ = function.__code__.replace(co_filename=f"shop/{file.name}")


def write(data_dir: Path) -> Path:
    from traces.store.backend import FILE_NAME
    from traces.store.connection import compact
    from traces.store.log import conversations, search, transfer

    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    fixtures = ROOT / "tests" / "transcript" / f"version_{transfer.FORMAT}" / release
    if fixtures.exists():
        raise SystemExit(f"{fixtures} is what a release wrote, and must stay as it is.")
    disguise_call_sites()
    with ScriptedProvider() as provider:
        hold_sample(provider, openai.OpenAI(base_url=f"{provider.url}/v1", api_key="scripted"))
        Client().post("/orders/", {"item": "tent"}, content_type="application/json")
    traces.flush()
    search.prepare()
    compact()
    [conversation] = conversations.listing()["conversations"]
    fixtures.mkdir(parents=True)
    (fixtures / "export.json").write_bytes(transfer.export(conversation["id"]) or b"")
    (fixtures / f"{FILE_NAME}.gz").write_bytes(gzip.compress((data_dir / FILE_NAME).read_bytes(), mtime=0))
    return fixtures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keys = {
            "DATA_DIR": folder,
            "PROVIDERS": {"127.0.0.1": "openai"},
            "PRICES": {"gpt-a": {"input": 1, "output": 2}},
        }
        settings.configure(
            DEBUG=True,
            BASE_DIR=ROOT,
            ALLOWED_HOSTS=["testserver"],
            ROOT_URLCONF=__name__,
            INSTALLED_APPS=["traces", "devtools"],
            MIDDLEWARE=["devtools.middleware.WarlockMiddleware"],
            DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
            EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend",
            WARLOCK=keys,
        )
        django.setup()
        print(f"Wrote {write(Path(folder))}")
