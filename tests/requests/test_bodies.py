import gzip
import json
import logging
import subprocess

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import HttpResponse, JsonResponse
from django.views.decorators.debug import sensitive_post_parameters

import traces
from devtools.copies.http import MAX_BODY_BYTES
from example.provider import raw
from traces.store import request_writes
from traces.store.batch import transaction
from traces.store.connection import compact

JSON = "application/json"


def post(visit, data, content_type, view=lambda request: request.body, **options):
    return visit(view, "post", data=data, content_type=content_type, **options)


@pytest.mark.parametrize("view", [lambda r: r.body, lambda r: r.read(), lambda r: list(r), lambda r: None])
def test_a_body_is_recorded_however_the_view_reads_it(visit, view):
    text = '{\n  "name":  "日本語"\n}'
    assert post(visit, text, JSON, view)["requestBody"] == {"contentType": JSON, "size": 26, "text": text}


def test_a_large_body_is_cut_and_still_masked(visit):
    text = json.dumps({"password": "made-up", "notes": "x" * MAX_BODY_BYTES})
    body = post(visit, text, JSON)["requestBody"]
    assert (body["size"], body["truncated"]) == (len(text), True)
    assert body["text"].startswith('{"password": "[redacted]", "notes": "xxx')
    assert post(visit, text, JSON, lambda request: None)["requestBody"]["omitted"] == "unread"


def test_a_form_that_the_view_never_parsed_still_lists_its_files(visit):
    data = {"password": "made-up", "scan": SimpleUploadedFile("scan.pdf", b"12345", "application/pdf")}
    body = visit(lambda request: request.read(), "post", data=data)["requestBody"]
    assert body["fields"] == [{"name": "password", "value": "[redacted]"}]
    assert body["files"] == [
        {"field": "scan", "name": "scan.pdf", "size": 5, "contentType": "application/pdf"}
    ]


@pytest.mark.parametrize(
    ("content", "headers", "expected"),
    [
        (gzip.compress(b"hello", mtime=0), {"Content-Encoding": "gzip"}, "hello"),
        (b"caf\xe9", {"Content-Type": "text/plain; charset=latin-1"}, "café"),
        (b"caf\xe9", {"Content-Type": "text/plain; charset=hex"}, "caf\ufffd"),
        (b"\x89PNG", {"Content-Type": "image/png"}, None),
    ],
)
def test_a_response_is_made_readable(visit, content, headers, expected):
    assert (
        visit(lambda request: HttpResponse(content, headers=headers))["responseBody"].get("text") == expected
    )


def test_no_credential_reaches_the_store(visit, stored_bytes):
    def view(request):
        sent = json.loads(request.body)
        logging.getLogger("shop").warning("Tried %s with password=made-up-9", sent["user"]["Password"])
        response = JsonResponse(
            {"data": [{"accessToken": "made-up-6"}], "echo": request.headers["Authorization"]}
        )
        response.set_cookie("sessionid", "made-up-7")
        response["X-Auth-Token"] = "made-up-8"
        return response

    headers = {"AUTHORIZATION": "Token made-up-1", "cookie": "a=made-up-2", "X-Api-Key": "made-up-3"}
    data = {"user": {"Password": "made-up-4", "secret": {"pin": "made-up-0"}}, "max_tokens": 5}
    record = post(visit, data, JSON, view, path="/?page=2&Access_Token=made-up-5", headers=headers)
    assert b"made-up" not in stored_bytes() and "made-up" not in str(record)
    assert record["query"] == "page=2&Access_Token=[redacted]"
    assert json.loads(record["requestBody"]["text"])["max_tokens"] == 5


def test_fields_that_the_app_calls_sensitive_are_masked(visit):
    view = sensitive_post_parameters("card")(lambda request: request.POST)
    record = post(visit, "card=4242&name=Ada", "application/x-www-form-urlencoded", view)
    assert record["requestBody"]["text"] == "card=[redacted]&name=Ada"
    record = visit(view, "post", data={"card": "4242"})
    assert record["requestBody"]["fields"] == [{"name": "card", "value": "[redacted]"}]


def test_logging_in_to_the_admin_works_and_leaks_nothing(client, warlock, db, override, stored_bytes):
    override(MIDDLEWARE=[*settings.MIDDLEWARE, "django.middleware.csrf.CsrfViewMiddleware"])
    user = User.objects.create_superuser("ada", password="made-up pass&word")
    token = str(client.get("/admin/login/").text.split('name="csrfmiddlewaretoken" value="')[1][:64])
    form = f"username=ada&password=made-up+pass%26word&csrfmiddlewaretoken={token}&next=/admin/"
    assert client.post("/admin/login/", form, "application/x-www-form-urlencoded").status_code == 302
    assert "ada" in client.get("/admin/auth/user/").text
    stored = stored_bytes()
    secrets = ["made-up", token, user.password, *(cookie.value for cookie in client.cookies.values())]
    assert [secret for secret in secrets if secret.encode() in stored] == []
    assert b"username=ada" in stored


def test_without_record_content_bodies_are_neither_stored_nor_kept(visit, warlock, stored_bytes):
    before = post(visit, "first private words", "text/plain")
    warlock.configure(RECORD_CONTENT=False)
    after = visit(lambda request: HttpResponse("second private words"))
    assert "responseBody" not in after and "requestBody" not in warlock.request(before["id"])
    assert b"private words" not in stored_bytes()
    assert warlock.request(before["id"])["curl"].startswith("# The body was not recorded.")


def test_erasing_leaves_the_timeline_without_what_may_quote_content(client, warlock, db, stored_bytes):
    client.raise_request_exception = False
    ids = [client.get(f"/timeline/{path}/")["X-Request-ID"] for path in ("everything/1", "broken")]
    warlock.flush()
    with transaction() as batch:
        request_writes.erase_bodies(batch)
        request_writes.erase_quotable(batch)
    compact()
    page, failure = map(warlock.request, ids)
    assert page["erased"] and page["queries"] and (page["logs"], page["mails"]) == ([], [])
    assert failure["exception"] == {"type": "ValueError"}
    assert not any(word in stored_bytes() for word in (b"Ada", b"Listing", b"Your books", b"no such shelf"))


def test_the_curl_command_sends_the_same_request(visit, provider, tmp_path):
    provider.queue(raw("ok"))
    text = "@'; touch made $(touch made) `touch made` \\ !!\n\x1b[2J é"
    headers = {"Host": provider.url.removeprefix("http://"), "X-Note": "it's $HOME"}
    record = visit(
        lambda r: r.body, "put", "/a%20b/?q=[1]", data=text, content_type="text/plain", headers=headers
    )
    assert "\x1b" not in record["curl"]
    subprocess.run(["bash", "-c", record["curl"]], cwd=tmp_path, check=True, capture_output=True)
    [received] = provider.received
    assert (received.method, received.body.decode(), received.headers["x-note"]) == (
        "PUT",
        text,
        "it's $HOME",
    )
    assert received.path.startswith("/a%20b/") and not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/soap+xml", '<s:Body><s:Password Type="text">made-up-1</s:Password>kept</s:Body>'),
        ("application/x-www-form-urlencoded", "<login><password>made-up-1</password>kept</login>"),
        ("application/x-www-form-urlencoded", "grant_type=kept&code=made-up-1"),
        ("application/yaml", "user: kept\npassword: made-up-1\n"),
        ("text/html", "<p>kept<input value=made-up-1 type=password><script>f('made-up-1')</script>"),
        ("text/html", "<meta name=csrf content=made-up-1><script>kept.apiKey = 'made-up-2'</script>"),
        (
            "text/event-stream",
            'data: {"credentials": {"a": "made-up-1"}}\r\n\r\ndata: kept pwd=made-up-2\n\n',
        ),
        ("text/event-stream", 'data: {"token": " kept,"}\n\ndata: {"token": "made-up-1"}\n\n'),
        ("application/x-ndjson", '{"a": "kept"}\n{"password": ["a", "made-up-1"]}\n{"pass": "made-up-2'),
        ("text/plain", '{"a": "kept"}\n[{"value": "made-up-1", "name": "X-Api-Key"}]\n'),
        ("application/x-www-form-urlencoded", "user=kept&pass=made-up-1"),
        ("text/plain", "[kept]\npassword=made-up-1"),
        (JSON, json.dumps({"query": 'mutation { login(user: "kept", password: "made-up-1") { ok } }'})),
        (JSON, json.dumps({"kept": [{"value": "made-up-1", "name": "X-Api-Key"}], "otp": "made-up-2"})),
    ],
)
def test_a_credential_is_masked_in_any_kind_of_body(visit, content_type, body):
    def echo(request):
        return HttpResponse(request.body, content_type=content_type)

    record = visit(echo, "post", data=body, content_type=content_type)
    assert "made-up" not in json.dumps(record)
    assert "kept" in record["requestBody"]["text"] and "kept" in record["responseBody"]["text"]


def test_a_password_in_the_error_of_a_run_is_masked_as_in_its_request(warlock, stored_bytes):
    with pytest.raises(OSError), traces.run("sync"), traces.tool("connect"):
        raise OSError("cannot open host=db password=made-up-1")
    assert warlock.only_run()["root"]["error"]["message"] == "cannot open host=db password=[redacted]"
    assert b"made-up" not in stored_bytes()
