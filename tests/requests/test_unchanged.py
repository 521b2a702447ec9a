"""The host app, driven with Warlock and without."""

import re

from tests.support.processes import run_script

TOUR = r"""
import hashlib, logging, warnings
from django.contrib.auth.models import User
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test import Client

warnings.filterwarnings("ignore", "StreamingHttpResponse must consume")
call_command("migrate", verbosity=0)
client = Client(headers={"Host": "localhost"}, raise_request_exception=False)
client.force_login(User.objects.create_superuser("ada"))

def show(response, body=True):
    content = b"".join(response)
    headers = {name: value for name, value in response.items() if name not in ("X-Request-ID", "Expires")}
    print(response.status_code, *([headers, hashlib.md5(content).hexdigest()] if body else []))
    print(*(query["sql"] for query in connection.queries if "session" not in query["sql"]), sep="\n")

for view in ("everything/6", "sell", "duplicate", "stream", "stream_async", "download"):
    show(client.get(f"/timeline/{view}/"))
show(client.get("/timeline/gathered/?name=Ada"))
show(client.post("/timeline/echo/", {"password": "kept"}, content_type="application/json"))
show(client.post("/timeline/raw_size/", b"x" * 300_000, content_type="text/plain"))
show(client.post("/timeline/upload/", {"scan": SimpleUploadedFile("a.bin", b"x" * 3_000_000)}))
show(client.get("/ping"))
show(client.get("/missing/"))
show(client.get("/timeline/broken/"), body=False)
show(client.post("/admin/auth/group/add/", {"name": "Staff"}), body=False)
show(client.get("/admin/auth/group/"), body=False)
print([message.subject for message in mail.outbox], logging.root.handlers, logging.root.level)
"""


def tour(folder, **options):
    database = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(folder / "host.sqlite3")}}
    folder.mkdir()
    done = run_script(TOUR, settings={"DATABASES": database}, **options)
    varying = r"s\d+_x\d+|\d{4}-\d\d-\d\d [\d:.]+"  # savepoints and times
    return re.sub(varying, "", done.stdout), done.stderr


def test_responses_queries_and_console_output_are_the_same(tmp_path, warlock):
    output, console = tour(tmp_path / "without", with_warlock=False)
    assert "Listing 6 books" in console and "hostapp_book" in output
    assert tour(tmp_path / "with", warlock=warlock.keys) == (output, console)
    assert len(warlock.requests()) == 15
