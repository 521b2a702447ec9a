"""The credentials of password resets, OAuth and second factors, as Django's auth packages pass them around."""

import json
import logging
from types import ModuleType
from urllib.parse import quote

import pytest
from django.core.mail import send_mail
from django.db import connection
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import path

RESET = "dkqhja-a1a58bc9804d0b7e28cb5f3d6e7a9c01"
CODE = "CObiP7raXw3mTq9ZkL2vNd8sYhB4eG"
SIGNATURE = "mFCU8Jcj_Xw3mTq9ZkL2vNd8sYhB4eG-1aR5tU7iO0p"


def post_json(visit, data):
    record = visit(lambda request: request.body, "post", data=data, content_type="application/json")
    return json.loads(record["requestBody"]["text"])


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        *[("token", RESET, True), ("key", f"MQ:1xlKa7:{SIGNATURE}", True), ("commit", RESET, False)],
        *[("token", "set-password", False), ("key", "my-long-product-name-2024", False)],
        ("key", "2a1ba2c0-e2d2-40f5-b882-de509ec41f10", False),
    ],
)
def test_a_token_in_a_path_is_masked_by_its_name_in_the_route(
    client, warlock, override, name, value, is_masked
):
    def view(request, **_):
        logging.getLogger("shop").warning("Serving %s", request.path)
        return HttpResponse(f'<form action="{request.path}">')

    urls = ModuleType("urls")
    urls.urlpatterns = [path(f"reset/<{name}>/", view)]
    override(ROOT_URLCONF=urls)
    record = warlock.request(client.get(f"/reset/{value}/")["X-Request-ID"])
    assert record["path"] == f"/reset/{'[redacted]' if is_masked else value}/"
    assert (value not in str(record)) == is_masked


def test_the_token_of_a_mailed_link_is_masked(visit):
    links = f"/reset/MQ/{RESET}/ /confirm/{quote(f'MQ:1xlKa7:{SIGNATURE}')}/"
    record = visit(lambda request: send_mail("Hi", links, None, ["a@example.com"], html_message=links))
    [mail] = record["mails"]
    assert mail["text"] == mail["html"] == "/reset/MQ/[redacted]/ /confirm/MQ%3A1xlKa7%3A[redacted]/"


@pytest.mark.parametrize("state", ["", "&state=1"])
def test_an_oauth_code_is_masked_from_its_grant_to_its_callback(visit, db, state):
    def authorize(request):
        connection.cursor().execute("SELECT %s", [CODE])
        return HttpResponseRedirect(f"/callback?code={CODE}{state}")

    record = visit(authorize)
    assert record["responseHeaders"]["location"] == f"/callback?code=[redacted]{state}"
    assert CODE not in str(record)
    assert CODE not in str(visit(str, path=f"/callback?code={CODE}{state}"))
    assert CODE not in str(visit(str, headers={"referer": f"/callback?code={CODE}{state}"}))


def test_a_code_that_is_a_word_or_a_number_stays(visit):
    record = visit(lambda request: HttpResponseRedirect("/cart?code=SPRING25"), path="/?zipcode=1&code=404")
    assert record["query"] == "zipcode=1&code=404"
    assert record["responseHeaders"]["location"] == "/cart?code=SPRING25"


@pytest.mark.parametrize(
    "name", ["code_verifier", "recovery_codes", "backupCode", "unused_codes", "otp_code"]
)
def test_codes_with_a_telling_name_are_masked(visit, name):
    assert post_json(visit, {name: ["62178836"], "code": "x = 1"}) == {name: "[redacted]", "code": "x = 1"}


@pytest.mark.parametrize(("key", "shown"), [(RESET, "[redacted]"), ("theme-of-the-home-page", None)])
def test_a_key_that_a_login_answers_is_masked(visit, key, shown):
    record = visit(lambda request: JsonResponse({"key": key}))
    assert json.loads(record["responseBody"]["text"]) == {"key": shown or key}


def test_a_graphql_variable_is_masked_by_the_argument_that_takes_it(visit):
    query = "mutation ($a: String, $b: String) { login(name: $a, password: $b) }"
    sent = post_json(visit, {"query": query, "variables": {"a": "Ada", "b": "made-up-1"}})
    assert sent == {"query": query, "variables": {"a": "Ada", "b": "[redacted]"}}


@pytest.mark.parametrize(("name", "image"), [("authenticator_secret", "[redacted]"), ("title", "PHN2Zz4=")])
def test_the_qr_code_beside_an_authenticators_secret_is_masked(visit, name, image):
    page = f'<img src="data:image/svg+xml;base64,PHN2Zz4="><input id="{name}" value="JBSWY3DPEHPK3PXP">'
    text = visit(lambda request: HttpResponse(page))["responseBody"]["text"]
    assert text.startswith(f'<img src="data:image/svg+xml;base64,{image}">')


@pytest.mark.parametrize(("name", "omitted"), [("recovery-codes.txt", "file"), ("orders.txt", None)])
def test_a_download_that_is_named_as_credentials_is_not_kept(visit, name, omitted):
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    body = visit(lambda request: HttpResponse("62178836", headers=headers))["responseBody"]
    assert (body.get("omitted"), "text" in body) == (omitted, not omitted)


def test_the_seed_of_recovery_codes_is_masked_as_it_is_saved(visit, db):
    def view(request):
        data = json.dumps({"seed": CODE, "used": 1})
        connection.cursor().execute("UPDATE hostapp_author SET name = %s WHERE id = 0", [data])

    assert visit(view)["queries"][0]["params"] == ['{"seed": "[redacted]", "used": 1}']
