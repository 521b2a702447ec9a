import re

import pytest
from django.core import mail
from django.core.signals import got_request_exception

from tests.support.collected import call, collect
from traces.store import runs


def linked(response):
    return re.findall(r'(?:href|src|action)="([^"#]+)"', response.text)


@pytest.mark.parametrize("path", ["/__warlock", "/__warlock/", "/__warlock/ai/", "/__warlock/api/ai"])
def test_answers_are_never_cached_and_load_nothing_from_elsewhere(client, path):
    response = client.get(path)
    assert response.status_code == 200
    assert response["Cache-Control"] == "no-store"
    policy = response["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'self'" in policy
    assert "unsafe" not in policy
    assert all(address.startswith("/__warlock/") for address in linked(response))


@pytest.mark.anyio
async def test_it_answers_under_asgi(async_client):
    assert (await async_client.get("/__warlock/api/ai")).json()["available"]


def test_a_path_that_only_starts_alike_is_the_hosts(client):
    assert "Using the URLconf" in client.get("/__warlocks").text


def test_nothing_is_mounted_or_written_without_debug(client, warlock, override, tmp_path):
    warlock.configure(DATA_DIR=tmp_path / "new")
    override(DEBUG=False)
    assert client.get("/__warlock/api/ai").status_code == 404
    assert not (tmp_path / "new").exists()


def test_links_follow_the_mount_point_and_script_prefix(client, warlock, override):
    warlock.configure(PATH="/tools/debug/")
    override(FORCE_SCRIPT_NAME="/shop")
    addresses = linked(client.get("/tools/debug"))
    assert "/shop/tools/debug/requests" in addresses
    assert all(address.startswith("/shop/tools/debug/") for address in addresses)


def test_pages_owe_nothing_to_the_hosts_settings(warlock, override):
    collect(call(), "one")
    plain = warlock.fetch("/ai", run="one").text
    override(TEMPLATES=[], STATIC_URL="https://cdn.example/", LANGUAGE_CODE="de", TIME_ZONE="Asia/Tokyo")
    override(USE_THOUSAND_SEPARATOR=True, ALLOWED_HOSTS=[])
    assert warlock.fetch("/ai", run="one").text == plain


def test_static_files_are_cached_only_under_their_version(client):
    files = [address for address in linked(client.get("/__warlock")) if "/static/" in address]
    assert any(address.endswith("htmx.js") for address in files)
    for address in files:
        assert "immutable" in client.get(address)["Cache-Control"]
    stale = client.get("/__warlock/static/v0/js/main.js")
    assert stale["Cache-Control"] == "no-cache"
    assert stale["Content-Type"].startswith("text/javascript")
    assert (
        client.get("/__warlock/static/v0/js/main.js", headers={"If-None-Match": stale["ETag"]}).status_code
        == 304
    )
    assert client.get("/__warlock/static/../pyproject.toml").status_code == 404


def test_errors_are_json_in_the_api_and_pages_elsewhere_and_never_logged(client, caplog):
    assert client.get("/__warlock/api/nothing").json().keys() == {"error"}
    page = client.get("/__warlock/nothing")
    assert (page.status_code, page["Content-Type"]) == (404, "text/html; charset=utf-8")
    refused = client.post("/__warlock/api/ai")
    assert (refused.status_code, refused["Allow"]) == (405, "GET, HEAD")
    assert not caplog.records


def test_a_fault_in_a_view_stays_out_of_the_hosts_error_handling(client, monkeypatch, override, caplog):
    override(ADMINS=[("Admin", "admin@example.com")])
    monkeypatch.setattr(runs, "page", lambda *_: 1 / 0)
    signalled = []

    def receiver(**arguments):
        signalled.append(arguments)

    got_request_exception.connect(receiver)
    response = client.get("/__warlock/api/ai")
    assert response.status_code == 500
    assert "ZeroDivisionError" in response.json()["error"]
    assert [record.name for record in caplog.records] == ["warlock.dashboard"]
    assert (signalled, mail.outbox) == ([], [])


def test_embed_hides_the_masthead(client):
    assert "masthead" in client.get("/__warlock/ai").text
    assert "masthead" not in client.get("/__warlock/ai?embed=1").text
