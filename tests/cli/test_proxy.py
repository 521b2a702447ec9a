import gzip
import http.client
import json
import random
import signal
import socket
import ssl
import uuid
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import openai
import pytest

from devtools.cli.proxy.upstream import Upstream
from example.provider import Answer, ScriptedProvider, Usage, error, raw
from tests.cli.commands import files_of, listening, store_options, warlock_command
from tests.support.api import spans
from tests.support.processes import run
from tests.support.waiting import TIMEOUT, free_port

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def unrecorded_clients(override):
    """The clients in this process stand for programs that have no Warlock."""
    override(DEBUG=False)


@pytest.fixture(scope="module")
def proxy(provider_server, tmp_path_factory):
    options = ["--data-dir", tmp_path_factory.mktemp("proxy"), "--set", 'providers={"127.0.0.1": "openai"}']
    with listening("proxy", "--to", f" {provider_server.url.upper()}/ ", *options) as server:
        yield server


@pytest.fixture
def model():
    """A name that finds this test's runs in the shared proxy."""
    return f"model-{uuid.uuid4().hex}"


def calls_of(proxy, model, count=1):
    runs = proxy.wait_until(lambda: len(found := proxy.runs(model=model)) >= count and found)
    return [call for run in runs for call in spans(proxy.run(run["traceId"]), "model")]


def send(port, method, target, headers=(), body=None):
    """Without a client that would tidy the request. Returns the response, unread."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
    connection.putrequest(method, target, skip_host="Host" in dict(headers), skip_accept_encoding=True)
    for name, value in [*headers, *([("Content-Length", len(body))] if body else [])]:
        connection.putheader(name, value)
    connection.endheaders(body)
    return connection.getresponse()


def read_until(connection, end):
    data = b""
    while end not in data:
        data += (chunk := connection.recv(65536))
        assert chunk, data
    return data


def test_a_call_becomes_one_priced_run_without_a_call_site(proxy, provider):
    provider.queue(Answer("Hi there", usage=Usage(input=1000, output=20), encoding="br"))
    client = openai.OpenAI(base_url=f"{proxy.url}/v1")
    assert (
        client.chat.completions.create(model="gpt-4o", messages=HELLO).choices[0].message.content
        == "Hi there"
    )
    [call] = calls_of(proxy, "gpt-4o")
    assert (call["status"], call["provider"], call["usage"]["total"]) == ("completed", "openai", 1020)
    assert call["cost"] == pytest.approx(0.0027)
    assert "callSite" not in call["attributes"]
    assert proxy.requests() == []


def test_an_sdks_retries_are_attempts_of_one_call(proxy, provider, model):
    provider.queue(error(429), error(529), Answer("At last"))
    anthropic.Anthropic(base_url=proxy.url).messages.create(model=model, max_tokens=9, messages=HELLO)
    [call] = calls_of(proxy, model)
    assert [attempt["httpStatus"] for attempt in call["attempts"]] == [429, 529, 200]


def test_a_new_call_after_a_failure_is_no_retry(proxy, provider, model):
    provider.queue(error(500), Answer("Fine"))
    client = openai.OpenAI(base_url=f"{proxy.url}/v1", max_retries=0)
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(model=model, messages=HELLO)
    client.chat.completions.create(model=model, messages=HELLO)
    assert sorted(call["status"] for call in calls_of(proxy, model, 2)) == ["completed", "failed"]


def test_a_retry_after_the_clients_timeout_is_an_attempt(proxy, provider, model):
    provider.queue(Answer("Late", pause_after=0), Answer("Soon"))
    client = openai.OpenAI(base_url=f"{proxy.url}/v1", timeout=2)
    client.chat.completions.create(model=model, messages=HELLO)
    [call] = calls_of(proxy, model)
    assert [attempt["status"] for attempt in call["attempts"]] == ["failed", "completed"]


def test_aws_retries_are_linked_by_their_invocation_id(proxy, provider, model):
    provider.queue(error(503), error(503))
    for attempt in (1, 2):
        headers = {"amz-sdk-invocation-id": model, "amz-sdk-request": f"attempt={attempt}; max=2"}
        body = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
        proxy.http.post(f"/model/{model}/converse", json=body, headers=headers)
    [call] = calls_of(proxy, model)
    assert len(call["attempts"]) == 2


def test_a_stream_is_not_held_back_and_a_disconnect_cancels_upstream(proxy, provider, model):
    provider.queue(Answer("One two three four", pause_after=2))
    body = {"model": model, "messages": HELLO, "stream": True}
    with proxy.http.stream("POST", "/v1/chat/completions", json=body) as response:
        assert any("One" in line for line in response.iter_lines())
    assert provider.received[0].abandoned.wait(TIMEOUT)
    assert calls_of(proxy, model)[0]["status"] == "cancelled"


def test_a_cut_answer_is_cut_for_the_client_too(proxy, provider, model):
    provider.queue(Answer("One two three four", cut_after=2))
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.http.post("/v1/chat/completions", json={"model": model, "messages": HELLO, "stream": True})
    [call] = calls_of(proxy, model)
    assert call["status"] == "failed"
    assert "broke off" in call["error"]["message"]


def test_concurrent_calls_are_each_recorded_once(proxy, provider, model):
    def ask(number):
        body = {"model": model, "messages": [{"role": "user", "content": str(number)}], "stream": True}
        return proxy.http.post("/v1/chat/completions", json=body).text

    provider.script = lambda request: Answer(f"n{request.json['messages'][0]['content']}n", delay=0.02)
    with ThreadPoolExecutor(30) as pool:
        assert all(f"n{number}n" in text for number, text in enumerate(pool.map(ask, range(30))))
    assert [call["status"] for call in calls_of(proxy, model, 30)] == ["completed"] * 30


def test_big_compressed_bodies_pass_unchanged(proxy, provider):
    upload = random.Random(1).randbytes(20_000_000)
    provider.queue(raw(upload, headers={"Content-Encoding": "gzip"}))
    response = send(proxy.port, "PUT", "/v1/files", [("Content-Encoding", "gzip")], upload)
    assert response.read() == upload == provider.received[0].body


def test_a_compressed_request_is_recorded(proxy, provider, model):
    body = gzip.compress(json.dumps({"model": model, "messages": HELLO}).encode())
    provider.queue(raw({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}))
    send(proxy.port, "POST", "/v1/chat/completions", [("Content-Encoding", "gzip")], body).read()
    assert calls_of(proxy, model)[0]["status"] == "completed"


@pytest.mark.parametrize(
    "target", ["/", "/a/../b//c%2Fd?x=1&x=%20&y", "/x?", "//localhost:9/x", "/@localhost:9", "/__warlocks"]
)
def test_any_path_reaches_the_upstream_as_written(proxy, provider, target):
    provider.queue(raw("Moved", status=307, headers={"Location": "/elsewhere"}))
    response = send(proxy.port, "GET", target, [("Host", "localhost:9")])
    assert (response.status, response.headers["Location"], response.read()) == (307, "/elsewhere", b"Moved")
    [received] = provider.received
    assert received.headers == {"host": provider.url.removeprefix("http://")}
    assert received.path == (target[1:] if target.startswith("//") else target)  # http.server folds slashes


def test_head_keeps_its_length_and_the_connection(proxy, provider):
    provider.queue(raw("12345"), raw(b"", status=204), raw("next"))
    with httpx.Client(base_url=proxy.url) as client:
        assert client.head("/x").headers["Content-Length"] == "5"
        assert client.delete("/x").status_code == 204
        assert client.get("/__warlock/api/ai").json()["available"]
        assert client.get("/x").text == "next"


@pytest.mark.parametrize(
    ("method", "target", "headers", "status"),
    [
        ("GET", "http://localhost:9/v1/models", [], 400),
        ("GET", "@localhost:9/", [], 400),
        ("CONNECT", "localhost:9", [], 400),
        ("GET", "/v1/realtime", [("Upgrade", "WebSocket")], 501),
        ("POST", "/v1/messages", [("Origin", "http://other.localhost")], 403),
        ("POST", "/v1/messages", [("Sec-Fetch-Site", "cross-site")], 403),
        ("POST", "/v1/messages", [("Host", "rebound.test")], 404),
        ("POST", "/v1/messages", [("X-Forwarded-For", "203.0.113.9")], 404),
    ],
)
def test_refused_requests_reach_nothing(proxy, provider, method, target, headers, status):
    assert send(proxy.port, method, target, headers, b"{}").status == status
    assert provider.received == []


def test_headers_and_an_unfinished_upload_pass_at_once(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT)
        authority = f"127.0.0.1:{listener.getsockname()[1]}"
        with (
            listening("proxy", "--to", f"http://{authority}/base/", "--data-dir", tmp_path) as proxy,
            socket.create_connection(("127.0.0.1", proxy.port), TIMEOUT) as client,
        ):
            client.sendall(
                b"POST /up HTTP/1.1\r\nHost: localhost\r\nSession_id: s\r\nX-Twice: 1\r\nX-Twice: 2\r\n"
                b"Connection: X-Hop\r\nX-Hop: 1\r\nContent-Length: 10\r\n\r\nfirst"
            )
            with listener.accept()[0] as upstream:
                upstream.settimeout(TIMEOUT)
                assert read_until(upstream, b"first").decode() == (
                    f"POST /base/up HTTP/1.1\r\nHost: {authority}\r\nSession_id: s\r\nX-Twice: 1\r\nX-Twice: 2\r\n"
                    "Content-Length: 10\r\n\r\nfirst"
                )
                client.sendall(b"again")
                assert read_until(upstream, b"again") == b"again"
                answer = (
                    b"HTTP/1.1 299 Odd\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nContent-Length: 4\r\n\r\ndone"
                )
                upstream.sendall(answer)
                assert read_until(client, b"done") == answer


def test_an_unreachable_upstream_is_a_recorded_502_and_no_key_is_stored(tmp_path):
    to, key = f"http://127.0.0.1:{free_port()}", "made-up-secret-of-no-known-shape"
    with listening("proxy", "--to", to, "--data-dir", tmp_path) as proxy:
        client = openai.OpenAI(
            base_url=f"{proxy.url}/v1", api_key=key, default_query={"key": key}, max_retries=1
        )
        with pytest.raises(openai.InternalServerError, match=f"{to} cannot be reached") as caught:
            client.chat.completions.create(
                model="absent", messages=[{"role": "user", "content": "x" * 5_000_000}]
            )
        assert caught.value.status_code == 502
        [call] = calls_of(proxy, "absent")
        assert [attempt["status"] for attempt in call["attempts"]] == ["failed", "failed"]
        assert "cannot be reached" in call["error"]["message"]
        assert key not in proxy.output
        assert not any(key.encode() in data for data in files_of(tmp_path).values())


@pytest.fixture(scope="module")
def secure_upstream(tmp_path_factory):
    """Its port, and the environment in which it is trusted."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,DNS:provider.localhost"]
    algorithm = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    run("openssl", "req", "-x509", "-nodes", *algorithm, *subject, "-out", certificate, "-keyout", key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    upstream = ScriptedProvider(lambda request: raw("secure"))
    upstream.socket = context.wrap_socket(upstream.socket, server_side=True)
    with upstream:
        yield upstream.server_port, {"SSL_CERT_FILE": str(certificate)}


def test_tls_is_verified(secure_upstream, tmp_path):
    port, trusted = secure_upstream
    for host, answer in (("localhost", "secure"), ("127.0.0.1", "certificate verify failed")):
        with listening(
            "proxy", "--to", f"https://{host}:{port}", "--data-dir", tmp_path, env=trusted
        ) as proxy:
            assert answer in proxy.http.get("/").text


def carry(source, target):
    while data := source.recv(65536):
        target.sendall(data)


def test_a_remote_upstream_is_reached_through_https_proxy(secure_upstream, tmp_path):
    port, trusted = secure_upstream
    with socket.create_server(("127.0.0.1", 0)) as office, ThreadPoolExecutor() as pool:
        office.settimeout(TIMEOUT)
        env = trusted | {"HTTPS_PROXY": f" ada:p%40ss@127.0.0.1:{office.getsockname()[1]}/ ", "NO_PROXY": ""}
        to = f"https://provider.localhost:{port}"
        with listening("proxy", "--to", to, "--data-dir", tmp_path, env=env) as proxy:
            refused = pool.submit(proxy.http.get, "/")
            with office.accept()[0] as near:
                assert read_until(near, b"\r\n\r\n").decode() == (
                    f"CONNECT provider.localhost:{port} HTTP/1.1\r\nHost: provider.localhost:{port}\r\n"
                    "Proxy-Authorization: Basic YWRhOnBAc3M=\r\n\r\n"
                )
                near.sendall(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")
            assert (refused.result().status_code, "HTTPS_PROXY" in refused.result().text) == (502, True)

            answered = pool.submit(proxy.http.get, "/")
            with office.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                read_until(near, b"\r\n\r\n")
                near.sendall(b"HTTP/1.0 200 Connection established\r\n\r\n")
                pool.submit(carry, near, far), pool.submit(carry, far, near)
                try:
                    assert answered.result().text == "secure"
                finally:
                    near.shutdown(socket.SHUT_RDWR), far.shutdown(socket.SHUT_RDWR)
            assert "ss@" not in proxy.output + refused.result().text


@pytest.mark.parametrize(
    ("to", "https_proxy", "no_proxy", "tunnel"),
    [
        ("https://provider.localhost", "HTTP://Office.localhost", "", "office.localhost:80"),
        ("https://provider.localhost", "office.localhost:3128", "other, .localhost", None),
        ("https://provider.localhost", "socks5://office.localhost:1080", "", None),
        ("https://localhost:8443", "office.localhost:3128", "", None),
        ("http://provider.localhost", "office.localhost:3128", "", None),
    ],
)
def test_which_upstreams_go_through_https_proxy(monkeypatch, caplog, to, https_proxy, no_proxy, tunnel):
    monkeypatch.setenv("https_proxy", https_proxy)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert str(Upstream(to).tunnel) == str(tunnel)
    assert ("HTTPS_PROXY" in caplog.text) == https_proxy.startswith("socks")


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_stopping_stores_open_and_waiting_calls(provider, warlock, override, signum):
    provider.queue(error(429, retry_after=100), Answer("One two three", pause_after=2))
    with listening("proxy", "--to", provider.url, *store_options(warlock)) as proxy, proxy.events():
        body = json.dumps({"model": "m", "messages": HELLO, "stream": True}).encode()
        send(proxy.port, "POST", "/v1/chat/completions", [("x-stainless-retry-count", "0")], body).read()
        with send(proxy.port, "POST", "/v1/chat/completions", [], body):
            assert proxy.stop(signum, timeout=15) == 0
        assert "Traceback" not in proxy.output
    override(DEBUG=True)
    assert sorted(run["status"] for run in warlock.runs()) == ["cancelled", "failed"]


@pytest.mark.parametrize(
    ("to", "fix"),
    [
        ("api.example.test", "Write a URL such as"),
        ("ftp://localhost:21", "Write a URL such as"),
        ("http://localhost:port", "Write a URL such as"),
        ("http://me:hunter2@localhost", "Leave out any password"),
        ("http://localhost:8701", "own address"),
    ],
)
def test_a_wrong_upstream_is_a_usage_error(to, fix, tmp_path):
    done = warlock_command("proxy", "--to", to, check=False, cwd=tmp_path)
    assert (done.returncode, fix in done.stderr, "hunter2" in done.stderr) == (2, True, False)
    assert list(tmp_path.iterdir()) == []
