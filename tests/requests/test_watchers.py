import http.client
import json
import logging
import ssl
import urllib.error
import urllib.request
from contextlib import closing
from decimal import Decimal

import httpx
import pytest
import requests
import urllib3
from django.core import mail
from django.core.cache import cache
from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.locmem import LocMemCache
from django.core.mail.backends.base import BaseEmailBackend
from django.db import connection
from django.template import Context, Engine
from django.template.backends.jinja2 import Jinja2
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from example.provider import Answer, error, raw
from tests.hostapp.models import Author
from tests.support.api import spans


@pytest.fixture
def logger():
    """A logger whose records no handler formats."""
    logger = logging.Logger("shop.quiet", logging.INFO)
    logger.addHandler(logging.NullHandler())
    return logger


def test_logs_are_recorded_at_the_apps_own_levels(visit, logger):
    def view(request):
        logger.debug("hidden")
        logger.info("%s owes %.2f on %d%%", "Ada", Decimal("1.5"), 20)
        logger.warning("%(name)s", {"name": "Alan"}, extra={"order": 7})
        logger.info("100%")

    first, second, third = visit(view)["logs"]
    assert (first["level"], first["logger"], first["function"]) == ("INFO", "shop.quiet", "view")
    assert [log["message"] for log in (first, second, third)] == ["Ada owes 1.50 on 20%", "Alan", "100%"]
    assert second["extra"] == {"order": 7}


def test_a_queryset_in_a_log_call_is_never_evaluated(visit, logger, db):
    authors = Author.objects.all()
    with CaptureQueriesContext(connection) as captured:
        [log] = visit(lambda request: logger.info("Got %r", authors, extra={"all": [authors]}))["logs"]
    assert (log["message"], log["extra"], len(captured)) == ("Got <QuerySet>", {"all": ["<QuerySet>"]}, 0)


def test_awkward_text_in_a_log_is_stored_as_strict_json(visit, logger, warlock):
    record = visit(lambda request: logger.info("a\0b\ud83d %s", "c", extra={"ratio": float("nan")}))
    assert record["logs"][0]["message"] == "a\ufffdb\ufffd c"
    json.loads(warlock.fetch("/api/logs").content.decode(), parse_constant=pytest.fail)


def test_djangos_own_line_for_a_404_lands_on_its_request(client, warlock):
    record = warlock.request(client.get("/missing/")["X-Request-ID"])
    assert [log["message"] for log in record["logs"]] == ["Not Found: /missing/"]
    assert "route" not in record and "exception" not in record


def test_an_exception_has_its_source_and_cause(client, warlock, db):
    client.raise_request_exception = False
    record = warlock.request(client.get("/timeline/broken/")["X-Request-ID"])
    exception = record["exception"]
    assert (record["status"], exception["type"], exception["message"]) == (500, "ValueError", "no such shelf")
    frame = exception["frames"][-1]
    assert frame["app"] and frame["source"]["lines"][frame["line"] - frame["source"]["firstLine"]].endswith(
        "error"
    )
    assert [(other["relation"], other["type"]) for other in exception["related"]] == [("cause", "KeyError")]
    assert record["responseBody"]["omitted"] == "debug page"


def test_a_logged_exception_does_not_fail_its_request(visit, logger):
    def view(request):
        try:
            raise ExceptionGroup("both", [KeyError("a"), OSError("b")])
        except Exception:
            logger.exception("Carrying on")

    record = visit(view)
    assert record["outcome"] == "completed"
    assert [other["type"] for other in record["logs"][0]["exception"]["related"]] == ["KeyError", "OSError"]


def operations(record):
    return [(entry["operation"], entry.get("key"), entry.get("result")) for entry in record["cache"]]


def test_cache_reads_say_hit_or_miss(visit):
    def view(request):
        assert cache.get("a", "default") == "default"
        cache.set("a", None)
        assert cache.get("a", "default") is None and cache.get(key="a") is None
        assert cache.get_many(["a", "b"]) == {"a": None}
        assert "b" not in cache
        with pytest.raises(ValueError):
            cache.incr("b")

    record = visit(view)
    assert operations(record) == [
        *[("get", "a", "miss"), ("set", "a", None), ("get", "a", "hit"), ("get", "a", "hit")],
        *[("get_many", "a", "hit"), ("get_many", "b", "miss"), ("has_key", "b", "miss"), ("incr", "b", None)],
    ]
    assert record["cache"][-1]["error"] == {"type": "ValueError"}


def test_the_apps_own_cache_backend_behaves_as_written(visit):
    class Fallback(LocMemCache):
        def get(self, key, default=None, version=None):
            return super().get(key, default, version) or "fallback"

    def view(request):
        assert Fallback("own", {}).get("a") == "fallback"

    assert operations(visit(view)) == [("get", "a", "hit")]


def test_a_read_that_may_have_found_its_default_is_neither_hit_nor_miss(visit):
    class Flags(BaseCache):
        def get(self, key, default=None, version=None):
            return {"off": False}.get(key, default)

    def view(request):
        flags = Flags({})
        assert [flags.get("off", False), flags.get("off"), flags.get("absent")] == [False, False, None]
        flags.get("absent", object())

    assert [result for *_, result in operations(visit(view))] == [None, "hit", "miss", "miss"]


def test_mail_is_recorded_and_still_sent(client, warlock, db):
    [sent] = warlock.request(client.get("/timeline/everything/0/")["X-Request-ID"])["mails"]
    assert (sent["subject"], sent["to"], sent["text"], sent["sent"]) == (
        "Your books",
        ["ada@example.com"],
        "Plain",
        True,
    )
    assert sent["html"] == mail.outbox[0].alternatives[0][0]
    assert sent["attachments"] == [{"name": "list.csv", "contentType": "text/csv", "size": 3}]


def test_mass_mail_failures_and_translations_are_recorded(visit):
    class Down(BaseEmailBackend):
        def send_messages(self, email_messages):
            raise ConnectionRefusedError("no server")

    def view(request):
        with translation.override("fr"):
            mail.send_mass_mail([(translation.gettext_lazy("Yes"), "", None, ["a@example.com"])] * 2)
        with pytest.raises(ConnectionRefusedError):
            mail.EmailMessage("Lost", to=["a@example.com"], connection=Down()).send()

    mails = visit(view)["mails"]
    assert [(each["subject"], each["sent"]) for each in mails] == [
        ("Oui", True),
        ("Oui", True),
        ("Lost", False),
    ]
    assert mails[2]["error"] == {"type": "ConnectionRefusedError", "message": "no server"}


def test_mail_from_a_generator_is_recorded_as_the_backend_reads_it(visit):
    class FirstTwo(BaseEmailBackend):
        def send_messages(self, email_messages):
            return len([next(email_messages), next(email_messages)])

    def letters():
        message = mail.EmailMessage(to=["a@example.com"])
        for message.subject in "abc":
            yield message

    def view(request):
        assert FirstTwo().send_messages(unread := letters()) == 2
        assert mail.get_connection().send_messages(messages=unread) == 1

    assert [(each["subject"], each["sent"]) for each in visit(view)["mails"]] == [(s, True) for s in "abc"]


TEMPLATES = {
    "prompt.txt": "Be brief. {% include 'tone.txt' %}",
    "tone.txt": "Be kind.",
}


def render(name):
    engine = Engine(loaders=[("django.template.loaders.locmem.Loader", TEMPLATES)])
    return engine.get_template(name).render(Context())


def test_renders_are_listed_with_their_depth(visit):
    jinja = Jinja2({"NAME": "jinja", "DIRS": [], "APP_DIRS": False, "OPTIONS": {}})
    record = visit(lambda request: render("prompt.txt") + jinja.from_string("{{ 1 }}").render())
    renders = [(entry.get("name"), entry["depth"]) for entry in record["templates"]]
    assert renders == [("prompt.txt", 0), ("tone.txt", 1), (None, 0)]


def test_a_render_outside_any_request_labels_the_prompt_that_sends_it(warlock, provider, openai_client):
    messages = [{"role": "system", "content": render("prompt.txt")}, {"role": "user", "content": "Hi"}]
    openai_client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    [call] = spans(warlock.only_run(), "model")
    [section] = warlock.get(f"/api/calls/{call['spanId']}")["sections"]
    assert (section["text"], section["origin"], section["label"]) == (
        "Be brief. Be kind.",
        "template",
        "prompt.txt",
    )


def test_outgoing_http_is_listed_without_the_model_calls(visit, provider, openai_client):
    provider.queue(raw("ok"), error(429, retry_after=0), Answer("Hi"), raw("queued", status=202))

    def view(request):
        httpx.get(f"{provider.url}/orders?page=2&api_key=made-up")
        openai_client.chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": "Hi"}]
        )
        httpx.post(f"{provider.url}/v1/messages", json={"to": "+15550100", "text": "Not for a model"})

    record = visit(view)
    assert [
        (call["method"], call["url"].removeprefix(provider.url), call["status"]) for call in record["http"]
    ] == [
        ("GET", "/orders?page=2&api_key=[redacted]", 200),
        ("POST", "/v1/messages", 202),
    ]
    assert (record["counts"]["http"], record["runCount"], record["http"][0]["function"]) == (2, 1, "view")


def test_a_call_that_is_still_open_is_not_listed_as_http(visit, provider, openai_client, warlock):
    provider.queue(reply := Answer("one two three", pause_after=1))
    streams = []
    options = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    record = visit(lambda request: streams.append(openai_client.chat.completions.create(**options)))
    assert (record["http"], record["runCount"]) == ([], 0)
    reply.resume.set()
    list(streams[0])
    record = warlock.request(record["id"])
    assert (record["http"], record["runCount"]) == ([], 1)


def test_credentials_in_mail_cache_keys_and_named_log_arguments_are_masked(visit, caplog):
    def view(request):
        mail.send_mail("Hi", "Your password: made-up-1", None, ["a@example.com"])
        cache.get("token:made-up-2")
        logging.getLogger("shop").warning(
            "%(user)s tried %(password)s", {"user": "ada", "password": "made-up-3"}
        )

    record = visit(view)
    assert "made-up" not in json.dumps(record)
    assert [record["counts"][panel] for panel in ("mails", "cache", "logs")] == [1, 1, 1]
    assert caplog.messages == ["ada tried made-up-3"]


def test_requests_of_urllib_are_listed(visit, provider):
    provider.queue(raw("pong", content_type="text/plain"), raw("gone", status=410))

    def view(request):
        with urllib.request.urlopen(f"{provider.url}/ping?token=made-up") as response:
            assert response.read() == b"pong"
        with pytest.raises(urllib.error.HTTPError) as refused:
            urllib.request.urlopen(f"{provider.url}/v1/chat/completions", b"{}")
        refused.value.close()

    first, second = visit(view)["http"]
    assert (first["url"], first["status"]) == (f"{provider.url}/ping?token=[redacted]", 200)
    assert (second["method"], second["status"], second["function"]) == ("POST", 410, "view")


def test_requests_of_http_client_and_of_what_is_built_on_it_are_listed_once(visit, provider):
    provider.queue(*(raw("pong", status=status) for status in (200, 201, 202)))
    address = provider.url.removeprefix("http://")

    def view(request):
        with closing(http.client.HTTPConnection(address)) as connection:
            connection.request("PUT", "/bare", b"{}")
            assert connection.getresponse().read() == b"pong"
        with urllib3.PoolManager() as pool:
            assert pool.request("GET", f"{provider.url}/urllib3").data == b"pong"
        assert requests.get(f"{provider.url}/requests").text == "pong"
        with pytest.raises(ssl.SSLError), closing(http.client.HTTPSConnection(address)) as connection:
            connection.request("GET", "/")

    *answered, failed = visit(view)["http"]
    assert [
        (each["method"], each["url"].removeprefix(provider.url), each["status"]) for each in answered
    ] == [
        ("PUT", "/bare", 200),
        ("GET", "/urllib3", 201),
        ("GET", "/requests", 202),
    ]
    assert (failed["url"], failed["error"]["type"]) == (f"https://{address}/", "SSLError")
