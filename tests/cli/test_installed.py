"""Each command, from the installed wheel and outside the checkout."""

import json

import pytest

from example.provider import Answer, Usage, error
from tests.cli.commands import agent, listening
from tests.cli.projects import make_project
from tests.support.processes import run
from tests.support.servers import Server
from tests.support.waiting import free_port


@pytest.fixture
def outside(tmp_path):
    return {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}


@pytest.mark.anyio
async def test_what_run_records_can_be_served_and_read_by_an_agent(installed, outside, provider, tmp_path):
    make_project(tmp_path)
    program, port = [installed / "warlock"], free_port()
    command = [installed / "python", "manage.py", "runserver", port]
    with Server(*program, "run", *command, port=port, **outside) as app:
        app.wait_for_port(port)
        request_id = app.http.get("/ask/").headers["X-Request-ID"]
        assert app.wait_until(app.requests)[0]["id"] == request_id
        assert app.stop() == 0
    with listening("serve", program=program, **outside) as dashboard:
        [row] = dashboard.runs(requestId=request_id)
        assert row["traceId"] in dashboard.fetch("/ai").text
    async with agent(program=program, **outside) as tools:
        assert (await tools.ask("get_request", id=request_id))["runs"][0]["traceId"] == row["traceId"]


def test_calls_of_node_and_curl_can_be_proxied_dumped_and_moved(installed, outside, provider, node_project):
    program = installed / "warlock"
    provider.queue(
        error(429), Answer("Hello, Node", usage=Usage(40, 2)), Answer("Hello, curl", encoding="gzip")
    )
    with listening("proxy", "--to", provider.url, program=[program], **outside) as proxy:
        node = run("node", "chat.mjs", cwd=node_project, env={"OPENAI_BASE_URL": f"{proxy.url}/v1"})
        [row] = proxy.wait_until(proxy.runs)
        assert (node.stdout, row["status"], row["retries"]) == ("Hello, Node", "completed", 1)
        assert row["usage"]["total"] == 42
        transcript = run(program, "dump", "--latest", **outside).stdout
        assert all(text in transcript for text in ("You are a coding agent.", "read_file", "Hello, Node"))

        body = json.dumps({"model": "claude", "messages": [{"role": "user", "content": "Hello from curl"}]})
        options = ["-sS", "--compressed", "-H", "x-api-key: made-up-key", "-H", "Transfer-Encoding: chunked"]
        assert "Hello, curl" in run("curl", *options, "-d", body, f"{proxy.url}/v1/messages").stdout
        assert provider.received[-1].headers["x-api-key"] == "made-up-key"
        assert proxy.stop() == 0
    run(program, "export", "--latest", "-o", "curl.json", **outside)
    assert "made-up-key" not in (outside["cwd"] / "curl.json").read_text()
    id = run(program, "import", "curl.json", "--data-dir", "copy", **outside).stdout
    assert "│ Hello, curl" in run(program, "dump", id, "--data-dir", "copy", **outside).stdout
