"""What `warlock proxy` adds to the time to first token."""

import json
import time

from benchmarks.client import Client, warlock_runs
from benchmarks.inputs import Inputs
from benchmarks.results import p95
from example.provider import ScriptedProvider

ROUNDS = 90
PAUSE_S = 0.02  # A client thinks between calls, and the proxy stores the last one meanwhile.
LIMIT_MS = 2


def first_token(lab, result):
    result.title = "Proxy, time to first token"
    provider = lab.row.enter_context(ScriptedProvider(remember=False))
    proxy = lab.warlock_server("proxy", "--to", provider.url)
    direct, proxied = (lab.row.enter_context(Client(port)) for port in (provider.server_port, proxy.port))
    inputs = Inputs()
    _first_token_ms(proxied, _body(inputs, 1))
    proxy.wait_until(lambda: warlock_runs(proxy), pause_s=0.05)
    for messages in sorted({lab.size(1), lab.size(80)}):
        bodies = (_body(inputs, messages) for _ in range(lab.samples(ROUNDS)))
        added = [_first_token_ms(proxied, body) - _first_token_ms(direct, body) for body in bodies]
        result.limit(result.add("warlock", f"added, {messages} KB", "ms", added), under=LIMIT_MS)
        result.add("warlock", f"p95, {messages} KB", "ms", [p95(added)])
    sent, deadline = inputs.tally(), time.monotonic() + 10
    proxy.wait_until(
        lambda: warlock_runs(proxy) >= sent["calls"] or time.monotonic() > deadline, pause_s=0.05
    )
    result.check("warlock", sent, {"calls": warlock_runs(proxy)})


def _body(inputs, messages):
    return json.dumps(inputs.call(messages, 1000, stream=True).arguments, ensure_ascii=False).encode()


def _first_token_ms(client, body):
    time.sleep(PAUSE_S)
    started = time.perf_counter()
    response = client.begin("/v1/chat/completions", body)
    if not any(b"Hello" in line for line in response):
        raise RuntimeError(f"The answer had no first token. Its status was {response.status}.")
    elapsed = time.perf_counter() - started
    response.read()
    return elapsed * 1000
