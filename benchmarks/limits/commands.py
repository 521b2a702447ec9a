"""The `warlock` command."""

import json
from contextlib import contextmanager

from benchmarks.limits import calls, imports
from benchmarks.limits.app import exchange
from benchmarks.limits.probe import REFUSED, WHOLE, Probes, marked
from benchmarks.processes import free_port
from example.provider import ScriptedProvider, raw

probes = Probes()


@contextmanager
def _serving(app, *command):
    """Gives its port."""
    app.ask("strain.start_server", *command, "--port", port := free_port())
    try:
        yield port
    finally:
        if code := app.ask("strain.stop_server"):
            raise RuntimeError(f"The server ended with {code}.")


@contextmanager
def _proxy(app):
    with (
        ScriptedProvider(lambda request: raw(calls.response_of()), remember=False) as provider,
        _serving(app, "proxy", "--to", provider.url) as port,
    ):
        yield port


def _pass(port, target, body):
    if (status := exchange(port, target, body).status) != 200:
        raise RuntimeError(f"The proxy answered {status}.")


def _use_tool(app, name, **arguments):
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "limits", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
    ]
    answer = app.ask("strain.ask_mcp", [json.dumps({"jsonrpc": "2.0"} | message) for message in messages])
    result = json.loads(answer)["result"]
    return REFUSED if result.get("isError") else marked(result["content"][0]["text"], "…")


@probes.limited("An import", past=3)
def import_dump_and_export(app, size):
    (file := app.folder / "export.json").write_bytes(bytes(imports.long_messages(size)))
    for arguments in (("import", file), ("dump", "--latest"), ("export", "--latest")):
        code, said = app.ask("strain.command", *arguments)
        if code:
            return REFUSED if "at most" in said else f"exit code {code}"
    return WHOLE


@probes.limited("An import", past=16)
def served_upload(app, size):
    pieces = [b'{"format":1,"events":[{"kind":"later"}]}', *[b" " * 2**20] * (size >> 20)]
    with _serving(app, "serve") as port:
        length = {"Content-Length": str(sum(map(len, pieces)))}
        status = exchange(port, "/__warlock/api/conversations/import", pieces, length).status
    return {200: WHOLE, 413: REFUSED}.get(status, str(status))


@probes.unlimited(2**21)
def dump_of_a_changed_prompt(app, size):
    export = imports.Export()
    for number, word in enumerate(("Old", "New")):
        lines = "".join(f"{word} rule {n}.\n" if n % 2 else f"Rule {n % 500}.\n" for n in range(size // 12))
        export.set_prompt(lines)
        export.request(number, [], changes=[{"kind": "section-edited"}] * number)
    imports.imported(app, export)
    code, _ = app.ask("strain.command", "dump", "--latest")
    return f"exit code {code}" if code else WHOLE


@probes.limited("A model request through the proxy", past=6)
def proxied_call(app, size):
    with _proxy(app) as port:
        _pass(
            port,
            "/v1/chat/completions",
            calls.request_of([{"role": "user", "content": "word " * (size // 5)}]),
        )
    return WHOLE if app.api("ai")["runs"] else marked(app.read("ai"), "a proxied request was over")


@probes.unlimited(2**29)
def proxied_upload(app, size):
    with _proxy(app) as port:
        _pass(port, "/v1/files", bytes(size))
    return WHOLE


@probes.limited("Headers through the proxy", past=100)
def proxied_headers(app, size):
    headers = {f"X-Note-{number}": "x" * (size // 20) for number in range(20)}
    with _proxy(app) as port:
        try:
            return WHOLE if exchange(port, "/v1/models", None, headers).status == 200 else REFUSED
        except ConnectionError:
            return REFUSED


@probes.limited("An answer of `warlock mcp`", past=1000)
def mcp_answer(app, size):
    said = [{"role": "user", "content": f"{number}".ljust(size // 12, "x")} for number in range(10)]
    app.ask("strain.call", calls.request_of(said), 200, [calls.response_of()], "")
    [span] = json.loads(app.newest_run())["root"]["children"]
    return _use_tool(app, "get_call", span_id=span["spanId"])


@probes.limited("Rows in a page of `warlock mcp`", past=10**20)
def mcp_rows(app, size):
    return _use_tool(app, "list_requests", limit=size)


@probes.limited("A text given to a tool of `warlock mcp`", past=10_000)
def mcp_argument(app, size):
    return _use_tool(app, "list_requests", path="x" * size)
