import html
import re
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import traces
from devtools.recording import record
from example.provider import Answer
from tests.support.api import spans
from tests.support.collected import collect, span


@pytest.fixture
def ask(provider, openai_client):
    return lambda text: openai_client.chat.completions.create(
        model="gpt-4o-mini", messages=[{"role": "user", "content": text}]
    )


def opens(warlock, pasted):
    """Where an id leads, which must be a page that exists."""
    response = warlock.fetch("/search", q=pasted)
    assert response.status_code == 302, pasted
    place = response["Location"].removeprefix("/__warlock")
    assert warlock.send("GET", urlsplit(place)._replace(fragment="").geturl(), follow=True).status_code == 200
    return place


def marks(warlock, query, **params):
    page = warlock.fetch("/search", q=query, **params).content.decode()
    return [html.unescape(text) for text in re.findall(r"<mark>(.*?)</mark>", page)]


def test_the_ids_of_a_call_open_their_records(warlock, ask):
    with traces.run("support", session_id='Chat "7" & co') as run:
        response_id = ask("Hello").id
    root, call = (found["spanId"] for found in spans(warlock.only_run()))
    [conversation] = warlock.get("/api/conversations")["conversations"]
    assert opens(warlock, run.trace_id) == f"/ai?run={run.trace_id}"
    assert opens(warlock, root) == f"/ai?run={run.trace_id}#span-{root}"
    assert opens(warlock, call) == opens(warlock, response_id) == f"/calls/{call}"
    assert opens(warlock, conversation["id"]) == f"/traces/{conversation['id']}"
    assert opens(warlock, 'Chat "7" & co') == "/traces?sessionId=Chat+%227%22+%26+co"
    warlock.send("DELETE", "/api/conversations")
    assert opens(warlock, response_id) == f"/ai?run={run.trace_id}#span-{call}"
    assert opens(warlock, 'Chat "7" & co').startswith("/ai?sessionId=")


def test_the_ids_of_requests_and_jobs_open_their_records(warlock, client):
    request_id = client.get("/ping/", headers={"X-Request-ID": "mine"})["X-Request-ID"]
    for pasted in (request_id, f' "{request_id}",\n', f"`{request_id.upper()}`", "“mine”"):
        assert opens(warlock, pasted) == f"/requests/{request_id}"
    client.get("/ping/", headers={"X-Request-ID": "mine"})
    assert opens(warlock, "mine") == "/requests?requestId=mine"
    with record("celery", "send", attributes={"taskId": "task-1"}):
        pass
    [job] = warlock.get("/api/background")["jobs"]
    assert opens(warlock, job["id"]) == opens(warlock, "task-1") == f"/background/{job['id']}"
    collect(span("orphan"), "a/b?c", requestId="long-gone")
    assert opens(warlock, "long-gone") == "/ai?requestId=long-gone"
    assert opens(warlock, "a/b?c") == "/ai?run=a%2Fb%3Fc"


def test_text_is_found_marked_and_linked_to_its_call(warlock, provider, ask):
    provider.queue(Answer("Your Parcel is late"))
    with traces.run("support", session_id="late"):
        ask('Where is my parcel? It said "soon"')
    [call] = spans(warlock.only_run(), "model")
    assert marks(warlock, " PARCEL ") == ["Parcel", "parcel"]
    assert (
        f'href="/__warlock/calls/{call["spanId"]}"' in warlock.fetch("/search", q="parcel").content.decode()
    )
    assert (marks(warlock, '"my parcel"'), marks(warlock, '"soon"')) == (["my parcel"], ['"soon"'])
    assert marks(warlock, "late", text=1) == ["late"]
    both = warlock.get("/api/search", q="late")
    assert both["record"]["kind"] == "session" and len(both["hits"]) == 1


def test_results_come_in_pages(warlock, ask):
    for number in range(5):
        ask(f"Order {number}")
    address, seen = "/search?q=order&limit=2", []
    while address:
        page = warlock.send("GET", address).content.decode()
        seen += re.findall(r"</mark> (\d)", page)
        older = re.search(r'rel="next" href="/__warlock(.*?)"', page)
        address = older and html.unescape(older[1])
    assert seen == list("43210")
    assert b"Go to the first page" in warlock.fetch("/search", q="order", offset=50).content


def test_marks_and_operators_stay_text(warlock, ask):
    queries = ["<script>alert(1)</script>", "100%", "a_b", "' OR 1=1 --", "NEAR(a*", "\\", "{{ 7 }}", "%s"]
    ask(" | ".join([*queries, "1000 axb"]))
    for query in queries:
        assert marks(warlock, query) == [query]
    assert b"<script>alert" not in warlock.fetch("/search", q=queries[0]).content


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.text(
        st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("\"' ,"),
        max_size=6,
    )
)
def test_any_query_gets_a_page(warlock, query):
    assert warlock.fetch("/search", q=query).status_code == 200


def test_a_query_past_the_limit_is_refused(warlock):
    response = warlock.fetch("/search", q="word " * 200)
    assert response.status_code == 400 and b"500 characters" in response.content


def test_a_query_is_read_as_the_page_sent_it_whatever_the_apps_charset(warlock, ask, override):
    ask("Un café à 東京")
    override(DEFAULT_CHARSET="iso-8859-1")
    assert marks(warlock, "café à 東京") == ["café à 東京"]
