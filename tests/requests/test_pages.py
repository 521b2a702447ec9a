import html
import re
import threading
import time
from contextlib import suppress
from contextvars import copy_context
from urllib.parse import parse_qs, urlsplit

import pytest
from django.conf import settings as django_settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import IntegrityError, connection
from django.http import HttpResponse
from hypothesis import given, settings
from hypothesis import strategies as st

import traces
from devtools.views.records import sql
from example.provider import Answer, ToolCall, error
from tests.hostapp.models import Author
from tests.hostapp.views.pages import ASK
from tests.support.collected import call, collect
from tests.support.processes import run_script
from traces.store import retention

ROW = re.compile(r'<div class="wf-row" id="([^"]+)" data-kind="(\w+)" data-status="\w+" data-depth="(\d)">')


def source(warlock, address, **params):
    response = warlock.fetch(address, **params)
    assert response.status_code == 200
    return response.content.decode()


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def read(warlock, address, **params):
    return words(source(warlock, address, **params))


def rows(markup):
    """The kind, depth and text of each row of a waterfall, after the record's own."""
    parts = ROW.split(markup.partition('id="runs"')[0])[1:]
    found = [parts[start : start + 4] for start in range(0, len(parts), 4)]
    return [(kind, int(depth), words(text)) for id, kind, depth, text in found if id != "record"]


def links(markup, start):
    found = map(html.unescape, re.findall(r'(?:href|data-load|data-copy-url)="([^"]+)"', markup))
    return [link.removeprefix("/__warlock") for link in found if link.startswith(f"/__warlock{start}")]


def follow(client, link):
    response = client.get(f"/__warlock{link}")
    assert response.status_code == 200
    return response.content.decode()


@pytest.fixture
def page_of(client, warlock):
    """Request a path, and return the address of its page."""
    return lambda path, **options: "/requests/" + client.post(path, **options)["X-Request-ID"]


@pytest.fixture
def page_for(visit):
    return lambda work, **options: "/requests/" + visit(work, **options)["id"]


def test_all_that_a_request_did_is_on_one_waterfall_with_repeats_folded(db, client, warlock, page_of):
    page = source(warlock, page_of("/timeline/everything/12/"))
    shown = rows(page)
    assert [(kind, depth) for kind, depth, _ in shown[-7:]] == [
        *[("log", 0), ("cache", 0), ("cache", 0), ("mail", 0)],
        *[("template", 0), ("sql", 1), ("sql", 1)],
    ]
    assert re.search(
        r"hostapp_author WHERE id = \?.* 12 similar .*N\+1 .*timeline.py:\d+ at .*:3", shown[-1][2]
    )

    [fold] = [link for link in links(page, "/requests") if "/fold/" in link]
    assert f'href="#{urlsplit(fold).path.rpartition("/")[2]}"' in page
    members = links(follow(client, fold), "/requests")
    assert len(set(members)) == 12
    assert re.search(
        r"Rows 1 .*Called from .*timeline.py:\d+ .*Template line", words(follow(client, members[5]))
    )


def test_a_tools_sql_is_nested_under_it_even_if_the_tool_is_inferred(
    db, provider, openai_client, warlock, page_for
):
    provider.queue(error(429), Answer(tool_calls=[ToolCall("count", {})]), Answer("None", finish="length"))
    warlock.configure(PRICES={"m": {"input": 1000, "output": 1000}})

    def work(request):
        asked = openai_client.chat.completions.create(**ASK).choices[0].message
        result = {
            "role": "tool",
            "tool_call_id": asked.tool_calls[0].id,
            "content": str(Author.objects.count()),
        }
        openai_client.chat.completions.create(model="m", messages=[*ASK["messages"], asked, result])
        with traces.run("Declared"), traces.tool("exists"):
            Author.objects.exists()

    page = source(warlock, page_for(work))
    shown = rows(page)
    assert [(kind, depth) for kind, depth, _ in shown] == [
        *[("agent", 0), ("model", 1), ("tool", 1), ("sql", 2), ("model", 1)],
        *[("agent", 0), ("tool", 1), ("sql", 2)],
    ]
    assert re.search(
        r"2 attempts retried .*test_pages.py:\d+ m · \d+ in · \d+ out · \$.* 429, waited", shown[1][2]
    )
    assert "count inferred" in shown[2][2] and "cut off" in shown[4][2]
    assert len(set(links(page, "/calls/"))) == len(links(page, "/api/calls/")) == 2


def test_late_runs_are_listed_and_marked(client, warlock, route):
    answered, late = threading.Event(), []

    def work():
        answered.wait(30)
        time.sleep(0.005)
        with traces.run("Late one"):
            pass

    def view(request):
        late.append(threading.Thread(target=copy_context().run, args=[work]))
        late[0].start()
        return HttpResponse()

    route(view)
    request_id = client.get("/")["X-Request-ID"]
    answered.set()
    late[0].join()
    collect(call("From another clock"), requestId=request_id)
    page = source(warlock, f"/requests/{request_id}")
    [(_, _, text)] = rows(page)
    assert "Late one after the response" in text
    assert re.search("AI runs.*From another clock.*Late one", words(page.partition('id="runs"')[2]))


def test_a_request_and_its_job_link_to_each_other(db, client, warlock, page_of):
    page = page_of("/jobs/task/?fail")
    [job] = links(source(warlock, page), "/background/")
    job_page = follow(client, job)
    assert page in links(job_page, "/requests/")
    assert [kind for kind, _, _ in rows(job_page)] == ["agent", "sql", "log", "log", "exception"]
    call_command("digest")
    assert "digest" not in read(warlock, "/background", kind="task")
    assert "tidy" not in read(warlock, "/background", outcome="completed")
    assert "digest" in read(warlock, "/background", name=" DIG ")


def test_an_exception_opens_to_its_source_and_its_cause(db, client, warlock, page_of):
    client.raise_request_exception = False
    page = page_of("/timeline/broken/")
    assert rows(source(warlock, page))[0][2].startswith("ValueError: no such shelf")
    traceback = read(warlock, f"{page}/exception")
    assert re.search(r'raise ValueError\("no such shelf"\).*library frames.*Caused by KeyError', traceback)
    assert "debug page" in read(warlock, page, show="response")


def test_explain_runs_only_when_asked_and_only_for_a_select(db, warlock, page_for):
    page = page_for(
        lambda request: (Author.objects.filter(name="O'Hara").count(), Author.objects.update(name="x"))
    )
    select, update = (source(warlock, f"{page}/queries/{index}") for index in (0, 1))
    assert "hx-post" in select and "SEARCH" not in select
    assert "hx-post" not in update and "Only a plain, single SELECT" in update
    assert warlock.fetch(f"{page}/queries/0/explain").status_code == 405
    assert b"SEARCH hostapp_author" in warlock.send("POST", f"{page}/queries/0/explain").content
    assert b"Only a plain" in warlock.send("POST", f"{page}/queries/1/explain").content
    assert source(warlock, f"{page}/queries/0/text").endswith("= 'O''Hara'")


def test_copied_sql_keeps_each_value_a_value(db, warlock, page_for):
    def work(request):
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1-%s, %s, 7 %% 4", [-2, "\n'); DROP TABLE hostapp_book; --\\"])
            cursor.execute("SELECT %s", ["\x1b[2J"])

    page = page_for(work)
    with connection.cursor() as cursor:
        copied = source(warlock, f"{page}/queries/0/text")
        assert cursor.execute(copied).fetchall() == [(3, "\n'); DROP TABLE hostapp_book; --\\", 3)]
    assert re.fullmatch(r"-- Some of this .*\nSELECT '␛\[2J'", source(warlock, f"{page}/queries/1/text"))


def test_a_query_with_ten_thousand_values_is_shortened_and_says_so(db, warlock, page_of):
    page = page_of("/pages/many_values/")
    assert len(source(warlock, page)) < 30_000
    text = read(warlock, f"{page}/queries/0")
    assert re.search(r"11 , /\* 9,988 more \*/ \) ORDER BY", text)
    assert "9,000 more values were not kept" in text


def test_thousands_of_queries_load_in_parts_and_the_rest_are_counted(db, client, warlock, page_of):
    page = source(warlock, page_of("/pages/many_queries/?different=1500"))
    later = [link for link in links(page, "/requests") if "/rows" in link]
    assert (len(rows(page)), len(later)) == (100, 9)
    assert "column_999 " in rows(follow(client, later[-1]))[-1][2]
    assert "Not listed: 500 of 1,500 queries." in words(page)


def test_failed_queries_stay_out_of_their_fold(db, warlock, page_for):
    def work(request):
        for name in ("a", "b", "a", "c"):
            with suppress(IntegrityError), connection.cursor() as cursor:
                cursor.execute("INSERT INTO hostapp_author (name) VALUES (%s)", [name])

    page = page_for(work)
    folded, failed = rows(source(warlock, page))
    assert "3 similar" in folded[2] and "IntegrityError" in failed[2]
    assert "UNIQUE constraint failed" in read(warlock, f"{page}/queries/2")


def test_bodies_are_readable_and_every_cut_is_marked(warlock, page_of):
    sent = '{"id":12345678901234567890.10,"tags":["a"]}'
    page = page_of("/timeline/echo/?q=two+words", data=sent, content_type="application/json")
    shown = html.unescape(source(warlock, page, show="request"))
    assert '{\n  "id": 12345678901234567890.10,\n  "tags": [' in shown and "two words" in shown
    assert source(warlock, f"{page}/curl").startswith("curl ")

    assert "Body No body" in read(
        warlock, page_of("/ping/", content_type="text/plain", data=""), show="request"
    )
    page = page_of("/timeline/raw_size/", data="x" * 200_000, content_type="text/plain")
    assert re.search("200.0 kB Cut short.*x cut here", read(warlock, page, show="request"))
    page = page_of("/timeline/upload/", data={"note": "Hi", "cv": SimpleUploadedFile("cv.pdf", b"x" * 2000)})
    assert re.search("note Hi Uploads .* cv cv.pdf .* 2.0 kB", read(warlock, page, show="request"))


def test_the_list_is_filtered_by_its_address(db, client, warlock):
    for path in ("/ping/", "/missing/", "/timeline/everything/6/", "/timeline/own_run/?name=x"):
        client.get(path)

    def listed(**filters):
        return re.findall(r'class="row-title">([^<]+)', source(warlock, "/requests", **filters))

    assert listed(path=" PING ") == listed(route="/ping/", method="get", last="5M") == ["/ping/"]
    assert listed(status="404") == listed(status="4xx") == listed(route="(no route)") == ["/missing/"]
    assert listed(finding="n-plus-one") == ["/timeline/everything/6/"]
    assert listed(hasRuns="true") == ["/timeline/own_run/"]
    assert listed(last="0s") == listed(minDuration=60_000) == []
    page = source(warlock, "/requests", status="404")
    assert '<option value="404" selected>' in page
    assert parse_qs(urlsplit(links(page, "/requests/")[0]).query) == {"status": ["404"]}


def test_a_failed_run_shows_on_a_request_that_succeeded(warlock, page_for):
    def work(request):
        with suppress(ValueError), traces.run("Swallowed"):
            raise ValueError("unseen")

    page_for(work)
    assert re.search("200 GET / run failed", read(warlock, "/requests"))


def test_logs_are_filtered_and_lead_to_their_spot(db, client, warlock):
    client.get("/timeline/everything/1/")
    client.get("/missing/")
    assert "Listing" not in read(warlock, "/logs", logger="django")
    assert "No log lines match" in read(warlock, "/logs", level="error")
    details, spot = links(source(warlock, "/logs", logger="shop", level="warning"), "/requests/")
    assert "books <QuerySet>" in words(follow(client, details))
    assert f'id="{urlsplit(spot).fragment}"' in follow(client, spot)


def test_each_route_lists_exactly_its_requests(db, client, warlock):
    for path in ("/missing/", "/timeline/everything/1/", "/timeline/everything/2/"):
        client.get(path)
    found = links(source(warlock, "/routes", sort="count"), "/requests?")
    assert [follow(client, link).count('class="row record"') for link in found] == [2, 1, 1]


def test_an_erased_record_still_opens(db, warlock, page_of):
    page = page_of("/timeline/everything/6/")
    warlock.flush()
    retention.delete_content(quoted=True)
    assert "were deleted" in read(warlock, page)
    assert "parameters are not kept" in read(warlock, f"{page}/queries/0")
    assert warlock.fetch(f"{page}/mails/0").status_code == 404


@pytest.mark.parametrize("path", ["/requests", "/background", "/logs", "/mail", "/routes"])
def test_an_empty_tab_says_what_to_do(warlock, path):
    assert re.search("No [a-z ]+ yet .* appears here", read(warlock, path))


def test_the_tabs_work_without_ai_capture(tmp_path):
    script = """
        from django.test import Client
        import traces
        client = Client(headers={"Host": "localhost"})
        request_id = client.get("/ping/")["X-Request-ID"]
        traces.flush()
        for path in (f"requests/{request_id}", "routes"):
            assert b"/ping/" in client.get(f"/__warlock/{path}").content, path
    """
    apps = [app for app in django_settings.INSTALLED_APPS if app != "traces"]
    run_script(script, data_dir=tmp_path / "store", settings={"INSTALLED_APPS": apps})


def test_bad_addresses_are_refused_by_name(warlock, page_of):
    page = page_of("/ping/")
    for path, name in (("/requests", "last"), (page, "show"), ("/logs", "level"), ("/routes", "sort")):
        response = warlock.fetch(path, **{name: "nonsense"})
        assert response.status_code == 400 and f"{name} must be" in response.content.decode()
    for path in ("/requests/gone", f"{page}/queries/0", f"{page}/runs/0", f"{page}/fold/x", "/mail/gone/0"):
        assert warlock.fetch(path).status_code == 404
    assert "Go to the first page" in read(warlock, "/requests", offset=50)


PIECES = ["SELECT ", "%s", "%(a)s", "%%", "'", '"', "(", ")", ", ", "1", "<b>", "/*", "--", "\n", " FROM "]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.lists(st.sampled_from([*PIECES, None, 1.5, [1]])))
def test_formatting_changes_only_white_space(statement, params):
    query = {"sql": statement, "params": params}
    markup = re.sub(r'<span class="sql-\w+">|</span>', "", sql.formatted(query))
    assert "<" not in markup
    assert "".join(html.unescape(markup).split()) == "".join(sql.with_values(query).split())


@pytest.mark.parametrize("piece", ["(", "'", "(1, ", "a, ", '"a".', "(1, 2), ", "CASE WHEN "])
def test_the_longest_statement_is_cut_for_display(piece):
    query = {"sql": "SELECT " + piece * (100_000 // len(piece))}
    assert "more characters */" in sql.formatted(query)
    assert len(sql.summary(query)) <= 201


def test_a_bulk_insert_shows_its_first_rows_and_counts_the_rest():
    query = {
        "sql": f"INSERT INTO t VALUES {', '.join(['(%s, %s)'] * 300)} RETURNING id",
        "params": [")", 1] * 300,
    }
    shown = words(sql.formatted(query))
    assert shown.count("')'") == 5 and shown.endswith("/* 295 more rows */ RETURNING id")
