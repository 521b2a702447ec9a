import pytest
from django.test import AsyncRequestFactory, Client

from devtools import guard

ROUTES = ["", "/ai", "/api/ai", "/api/stream", "/static/css/tokens.css", "/v1/traces", "/nothing"]


def ask(path="/api/ai", method="get", peer="127.0.0.1", **headers):
    headers = {"Host": "localhost:8000"} | {name.replace("_", "-"): text for name, text in headers.items()}
    return getattr(Client(REMOTE_ADDR=peer), method)(f"/__warlock{path}", headers=headers)


@pytest.fixture(autouse=True)
def fresh_hints(warlock):
    guard._log_once.cache_clear()


@pytest.mark.parametrize("peer", ["127.0.0.1", "127.8.0.2", "::1", "::ffff:127.0.0.1"])
def test_loopback_is_let_in(peer):
    assert ask(peer=peer).status_code == 200


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize("peer", ["172.17.0.1", "::ffff:10.0.0.1", ""])
def test_any_other_client_gets_an_empty_404(path, peer):
    response = ask(path, peer=peer)
    assert (response.status_code, response.content) == (404, b"")


def test_a_refusal_logs_one_hint_and_nothing_else(caplog):
    for _ in range(3):
        ask(peer="172.17.0.1")
    [hint] = caplog.messages
    assert "172.17.0.1" in hint
    assert "DASHBOARD_CLIENTS" in hint


def test_the_settings_allow_more_clients_and_hosts(warlock):
    hosts = [" Dev.Test ", "my_service", "proxy.test:8443"]
    warlock.configure(DASHBOARD_CLIENTS=["172.16.0.0/12"], DASHBOARD_HOSTS=hosts)
    for host in ("dev.test", "DEV.test:80", "my_service:8000", "proxy.test:8443"):
        assert ask(peer="172.17.0.1", Host=host).status_code == 200
    assert ask(Host="proxy.test:9").status_code == 404
    assert ask(peer="10.0.0.1").status_code == 404


@pytest.mark.parametrize("host", ["LOCALHOST", "localhost.", "app.localhost:1", "192.168.1.5:80", "[::1]:80"])
def test_local_host_names_pass_whatever_the_project_allows(host, override):
    override(ALLOWED_HOSTS=["shop.example"])
    assert ask(Host=host).status_code == 200


@pytest.mark.parametrize(
    "host", ["shop.example", "localhost.example", "notlocalhost", "127.0.0.1.example", ""]
)
def test_other_host_names_are_refused(host, override, caplog):
    override(USE_X_FORWARDED_HOST=True)
    assert ask(Host=host, X_Forwarded_Host="localhost").status_code == 404
    assert "DASHBOARD_HOSTS" in caplog.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-Forwarded-For": "127.0.0.1:5000, ::1"}, 200),
        ({"Forwarded": 'for="[::1]:80";by=203.0.113.9;proto=https'}, 200),
        ({"X-Forwarded-For": "127.0.0.1, 203.0.113.9"}, 404),
        ({"X-Forwarded-For": "unknown"}, 404),
        ({"X-Real-IP": "203.0.113.9"}, 404),
        ({"CF-Connecting-IP": "2001:db8::1"}, 404),
        ({"Forwarded": 'for=127.0.0.1, proto=https; For="[2001:db8::1]:443"'}, 404),
    ],
)
def test_every_forwarded_client_must_pass(headers, status):
    assert ask(**headers).status_code == status


def test_a_forwarding_header_never_grants_access():
    assert ask(peer="203.0.113.9", X_Forwarded_For="127.0.0.1").status_code == 404


@pytest.mark.parametrize(("listening_on", "refused"), [("127.0.0.1", False), ("192.0.2.7", True)])
def test_a_peer_that_the_asgi_server_took_from_a_header_is_not_trusted(listening_on, refused):
    request = AsyncRequestFactory().get("/__warlock", headers={"X-Forwarded-For": "127.0.0.1"})
    request.META["HTTP_HOST"] = "localhost"
    request.scope["server"] = (listening_on, 8000)
    assert (guard.refusal(request) is not None) == refused


@pytest.mark.parametrize("method", ["get", "post", "delete", "options"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_origin_is_refused(method, headers):
    response = ask(method=method, **headers)
    assert response.status_code == 403
    assert "Access-Control-Allow-Origin" not in response


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://localhost:8000"},
        {"Origin": "https://behind.proxy.test", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "none"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_the_own_origin_and_followed_links_pass(headers):
    assert ask("/ai", **headers).status_code == 200


def test_a_form_on_another_site_cannot_post():
    assert ask(method="post", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status_code == 403


def test_the_hint_for_a_peer_with_no_address_names_the_socket(client, caplog):
    assert client.get("/__warlock", REMOTE_ADDR="").status_code == 404
    assert "Unix socket" in caplog.text
