import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.cli.agent.bounds import MAX_ANSWER, bounded
from example.provider import Answer, error
from tests.cli.commands import agent, store_options
from tests.support.processes import run_script

pytestmark = pytest.mark.anyio

PRIVATE = "quetzal"


@pytest.fixture
def request_id(client, db, provider, warlock):
    provider.queue(error(429, PRIVATE), Answer(f"A {PRIVATE} is a bird."))
    client.raise_request_exception = False
    response = client.post(
        f"/private/?q={PRIVATE}", PRIVATE, content_type="text/plain", headers={"X-Q": PRIVATE}
    )
    warlock.flush()
    return response["X-Request-ID"]


async def test_an_agent_gets_findings_timings_and_shapes_but_no_content(warlock, request_id):
    async with agent(*store_options(warlock)) as tools:
        listed = (await tools.client.list_tools()).tools
        requests = await tools.ask("list_requests", finding=" N-Plus-One ", status=500)
        request = await tools.ask("get_request", id=f"{request_id}\n")
        runs = await tools.ask("list_runs", request_id=request_id)
        run = await tools.ask("get_run", trace_id=runs["runs"][0]["traceId"])
    assert [tool.name for tool in listed] == ["list_requests", "get_request", "list_runs", "get_run"]
    assert all(tool.annotations.read_only_hint for tool in listed)
    assert [row["id"] for row in requests["requests"]] == [request_id]
    assert sorted(shape["count"] for shape in request["sqlShapes"]) == [1, 6]
    assert "SELECT ?" in [shape["sql"] for shape in request["sqlShapes"]]
    assert "private.py" in request["findings"][0]["callSite"]
    assert (request["exception"]["type"], request["logs"][0]["level"]) == ("ValueError", "WARNING")
    assert [attempt["httpStatus"] for attempt in run["spans"][1]["attempts"]] == [429, 200]
    assert PRIVATE not in json.dumps([requests, request, runs, run])


async def test_content_is_given_when_asked_for(warlock, request_id):
    async with agent("--content", *store_options(warlock)) as tools:
        request = await tools.ask("get_request", id=request_id)
        run = await tools.ask("get_run", trace_id=request["runs"][0]["traceId"])
        call = await tools.ask("get_call", span_id=run["spans"][1]["spanId"])
    for part in ("requestBody", "sqlShapes", "logs", "exception"):
        assert PRIVATE in json.dumps(request[part])
    assert (call["messages"][0]["text"], call["response"]["text"]) == (PRIVATE, f"A {PRIVATE} is a bird.")


async def test_it_starts_before_the_store_exists_and_sees_what_is_recorded_later(tmp_path):
    folder = tmp_path / "later"
    async with agent("--data-dir", folder) as tools:
        assert "There is no Warlock store" in await tools.refusal("list_runs")
        assert not folder.exists()
        script = (
            "import traces\nwith traces.run('long'):\n for _ in range(600):\n  with traces.tool('step'): pass"
        )
        for total in (1, 2):
            run_script(script, data_dir=folder)
            runs = (await tools.ask("list_runs"))["runs"]
            assert len(runs) == total
        run = await tools.ask("get_run", trace_id=runs[0]["traceId"], offset=590)
        assert (run["spanCount"], len(run["spans"])) == (601, 11)
        assert "no run with that id" in await tools.refusal("get_run", trace_id="\0")
        assert "limit" in await tools.refusal("list_runs", limit=10**6)


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['mcp'] = None; from devtools.cli import main; main(['mcp'])"
    done = run_script(code, setup=False, check=False)
    assert (done.returncode, "django-warlock[mcp]" in done.stderr) == (1, True)


@settings(max_examples=25)
@given(st.text(min_size=1, max_size=3), st.integers(0, 20_000), st.integers(1, 150), st.integers(0, 40))
def test_any_answer_is_bounded_json(text, length, width, depth):
    value = {str(key): [text * length] * 3 for key in range(width)}
    for _ in range(depth):
        value = [value]
    answer = bounded({"value": value})
    assert len(answer) <= MAX_ANSWER
    assert json.loads(answer) == {"value": value} or "…" in answer
