import datetime
import time
import tracemalloc
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError, connection, connections, transaction
from django.db.models import JSONField, Value
from django.template import Context, Template
from django.template.backends.jinja2 import Jinja2
from django.test.utils import CaptureQueriesContext

import traces
from devtools import recording
from devtools.records import sql_text
from devtools.records.explain import NotExplained, explain, refusal
from devtools.timeline import MAX_ENTRIES
from example.provider import Answer, ToolCall
from tests.hostapp.models import Author, Book
from tests.support.processes import run_script

pytestmark = pytest.mark.usefixtures("db")


def execute(sql, params=None, alias="default"):
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else None


def kinds(record):
    return [finding["kind"] for finding in record["findings"]]


@pytest.fixture(params=["sqlite", "postgresql"])
def other(request, tmp_path):
    """A second database alias of the host's, with one table."""
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path / "other.sqlite3"}
    if request.param == "postgresql":
        database = request.getfixturevalue("postgres_database")
    connections.settings["other"] = connections.configure_settings({"default": database})["default"]
    with closing(connections["other"]):
        with connections["other"].schema_editor() as editor:
            editor.create_model(Author)
        yield "other"
    del connections["other"], connections.settings["other"]


def test_a_query_has_its_values_rows_and_line(visit, other):
    def view(request):
        Author.objects.using(other).bulk_create([Author(name="Ada"), Author(name="Alan")])
        list(Author.objects.using(other).filter(name__startswith="A"))

    *_, insert, select = visit(view)["queries"]
    assert (insert["rows"], select["rows"], select["alias"], select["params"]) == (2, 2, other, ["A%"])
    assert select["callSite"] == f"{__file__}:{view.__code__.co_firstlineno + 2}"


@pytest.mark.parametrize("atomic_requests", [False, True])
def test_a_failed_query_stays_after_the_rollback(visit, other, atomic_requests):
    def view(request):
        with pytest.raises(IntegrityError), transaction.atomic(using=other):
            for _ in range(2):
                Author.objects.using(other).create(name="Twice")
        assert not Author.objects.using(other).exists()

    connections.settings[other]["ATOMIC_REQUESTS"] = atomic_requests
    [failed] = [query for query in visit(view)["queries"] if "error" in query]
    assert failed["error"]["type"] == "IntegrityError" and "unique" in failed["error"]["message"].lower()


def test_recording_adds_no_query(client, warlock):
    book = Book.objects.create(author=Author.objects.create(name="Ada"), title="Notes")
    with CaptureQueriesContext(connection) as captured:
        client.get("/timeline/sell/")
    assert len(captured) == warlock.requests()[0]["queryCount"] == 1
    book.refresh_from_db()
    assert book.sold == 1


def test_awkward_statements_run_and_stay_readable(visit, other):
    def view(request):
        assert bytes(execute("SELECT %s", [b"\xff\0"], other)[0][0]) == b"\xff\0"
        execute("SELECT %(day)s, %(ratio)s", {"day": datetime.date(2030, 1, 2), "ratio": float("nan")}, other)
        with connections[other].cursor() as cursor:
            cursor.executemany(
                "INSERT INTO hostapp_author (name) VALUES (%s)", [(f"a{n}",) for n in range(30)]
            )
            cursor.executemany(
                "INSERT INTO hostapp_author (name) VALUES (%s)", ((f"b{n}",) for n in range(3))
            )
        assert Author.objects.using(other).filter(id__in=range(10_000)).count() == 33

    binary, named, many, generated, long = visit(view)["queries"]
    assert (binary["params"], named["params"]) == (["b'\\xff\\x00'"], {"day": "2030-01-02", "ratio": "nan"})
    assert (many["paramSets"], many["params"][0], many["rows"], generated["rows"]) == (30, ["a0"], 30, 3)
    assert len(long["params"]) + long["droppedParams"] == 10_000


@pytest.mark.parametrize("other", ["postgresql"], indirect=True)
def test_a_composed_statement_is_shown_as_sql(visit, other):
    from psycopg import sql

    statement = sql.SQL("SELECT {} FROM hostapp_author").format(sql.Identifier("name"))
    [query] = visit(lambda request: execute(statement, alias=other))["queries"]
    assert query["sql"] == 'SELECT "name" FROM hostapp_author'


def test_a_query_in_a_template_names_its_line(client, warlock):
    record = warlock.request(client.get("/timeline/everything/5/")["X-Request-ID"])
    repeat = next(finding for finding in record["findings"] if finding["kind"] == "n-plus-one")
    assert (repeat["count"], repeat["function"], repeat["template"][-2:]) == (5, "everything", ":3")
    assert {record["queries"][index]["group"] for index in repeat["queries"]} == {
        record["queries"][-1]["group"]
    }


def test_a_query_in_the_apps_method_names_the_template_too(visit):
    class Shelf:
        def size(self):
            return Book.objects.count()

    template = Template("\n{{ shelf.size }}")
    [query] = visit(lambda request: template.render(Context({"shelf": Shelf()})))["queries"]
    assert (query["function"], query["template"][-2:]) == ("size", ":2")


def test_a_query_in_a_jinja_template_names_its_line_and_the_view(visit, tmp_path):
    (tmp_path / "base.html").write_text("{% block body %}{% endblock %}")
    (tmp_path / "page.html").write_text(
        '{% extends "base.html" %}\n{% block body %}\n{{ books.count() }}{% endblock %}'
    )
    jinja = Jinja2({"NAME": "jinja", "DIRS": [tmp_path], "APP_DIRS": False, "OPTIONS": {}})

    def view(request):
        jinja.get_template("page.html").render({"books": Book.objects})

    [query] = visit(view)["queries"]
    assert (query["function"], query["template"]) == ("view", "page.html:3")


@pytest.mark.parametrize(("times", "expected"), [(4, []), (5, ["n-plus-one"])])
def test_five_of_a_shape_from_one_place_are_a_finding(visit, times, expected):
    def view(request):
        for count in range(1, times + 1):
            execute(f"SELECT 'private {count}' WHERE 1 IN ({', '.join(['%s'] * count)})", [1] * count)
        connection.cursor().execute("SELECT 'elsewhere' WHERE 1 IN (%s)", [1])

    record = visit(view)
    assert kinds(record) == expected and "private" not in str(record["findings"])


def test_exact_duplicates_and_slow_queries_are_findings(visit):
    connection.ensure_connection()
    connection.connection.create_function("nap", 0, lambda: time.sleep(0.11))

    def view(request):
        for name in ("Ada", "Alan", "Ada"):
            Author.objects.filter(name=name).exists()
        execute("SELECT nap()")

    findings = {finding["kind"]: finding["queries"] for finding in visit(view)["findings"]}
    assert findings["duplicate-query"] == [0, 2] and 3 in findings["slow-query"]


def test_past_the_cap_counts_stay_true_and_memory_flat(warlock, monkeypatch):
    monkeypatch.setattr(recording, "SHOW_OPEN_EVERY_S", 1000)  # The writer's copy of the record would count.

    def ask(times):
        with connection.cursor() as cursor:
            for number in range(times):
                cursor.execute("SELECT %s", [number])

    with recording.record("command", "import") as job:
        ask(10_000)  # which also fills Django's own query log
        tracemalloc.start()
        ask(3000)
        ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/devtools/*")])
        tracemalloc.stop()
        with pytest.raises(Exception, match="no such table"):
            execute("SELECT 1 FROM nowhere")
    assert sum(trace.size for trace in ours.traces) < 100_000
    record = warlock.request(job.record_id)
    assert record["queryCount"] == 13_001 == len(record["queries"]) + record["dropped"]["queries"]
    assert len(record["queries"]) > MAX_ENTRIES and "error" in record["queries"][-1]
    assert [finding["count"] for finding in record["findings"] if finding["kind"] == "n-plus-one"] == [13_000]


def test_a_command_of_200_000_queries_leaves_memory_flat_and_a_true_count(warlock):
    script = """
        import sys
        from django.core.management import BaseCommand, call_command
        from django.db import connection
        from devtools import recording
        import traces

        # The writer loads modules as it starts and with its first record. Neither may fall between the counts.
        recording.SHOW_OPEN_EVERY_S = 1000

        class Command(BaseCommand):
            def handle(self, **options):
                traces.flush()
                connection.make_debug_cursor = connection.make_cursor  # Django's own log is bounded, and slow.
                with connection.cursor() as cursor:
                    for count in (20_000, 180_000):
                        for number in range(count):
                            cursor.execute(f"SELECT {number}")
                        print(sys.getallocatedblocks())

        call_command(Command())
    """
    early, late = map(int, run_script(script, warlock=warlock.keys).stdout.split())
    [job] = warlock.get("/api/background")["jobs"]
    assert late - early < 2000
    assert (job["queryCount"], job["dropped"]["queries"]) == (200_000, pytest.approx(199_000, abs=50))


def test_queries_of_djangos_error_page_are_marked_and_raise_no_finding(client, visit):
    def view(request):
        list(Author.objects.all()[:21])
        a, b, c, d, e = (Author.objects.all() for _ in range(5))  # noqa: RUF059
        raise ValueError

    client.raise_request_exception = False
    record = visit(view)
    marks = ["errorPage" in query for query in record["queries"]]
    assert marks[:6] == [False, *[True] * 5]
    assert (record["queryCount"], record["findings"]) == (len(marks), [])


def test_a_value_that_is_compared_with_a_secret_json_key_is_masked(visit, other):
    rows = Author.objects.using(other).alias(data=Value({}, JSONField()))

    def view(request):
        list(rows.filter(data__password="made-up-1"))
        list(rows.filter(data__login__api_key="made-up-2"))
        list(rows.filter(data__city="Oslo"))

    params = str([query["params"] for query in visit(view)["queries"]])
    assert "made-up" not in params and "Oslo" in params


def test_a_query_names_the_tool_that_it_ran_in(visit):
    def view(request):
        with traces.run("agent"):
            Author.objects.count()
            with traces.tool("look_up"):
                Author.objects.count()
        Author.objects.count()

    assert [query.get("span", {}).get("name") for query in visit(view)["queries"]] == [
        "agent",
        "look_up",
        None,
    ]


@pytest.mark.parametrize("declared", [False, True])
def test_a_query_between_two_calls_is_placed_in_the_inferred_tool(visit, provider, openai_client, declared):
    provider.queue(Answer("", tool_calls=[ToolCall("find_order", {"id": 1})]), Answer("Done"))

    def loop(request):
        messages = [{"role": "user", "content": "Where is it?"}]
        Author.objects.count()
        asked = (
            openai_client.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message
        )
        result = {
            "role": "tool",
            "tool_call_id": asked.tool_calls[0].id,
            "content": str(Book.objects.count()),
        }
        openai_client.chat.completions.create(model="gpt-4o-mini", messages=[*messages, asked, result])

    before, between = visit(traces.run("agent")(loop) if declared else loop)["queries"]
    assert before.get("span", {}).get("name") == ("agent" if declared else None)
    assert (between["span"]["name"], between["span"]["inferred"]) == ("find_order", True)


def test_credentials_are_masked_by_their_column(visit, stored_bytes):
    def view(request):
        user = User.objects.create(username="ada", password="made-up-1")
        User.objects.filter(password__iexact="made-up-2", username="ada").exists()
        user.password = "made-up-3"
        User.objects.bulk_update([user], ["password", "username"])
        execute("UPDATE auth_user SET password = 'made-up-4', first_name = 'Ada'")

    record = visit(view)
    assert b"made-up" not in stored_bytes()
    assert sum("ada" in query.get("params", ()) for query in record["queries"]) == 3
    assert record["queries"][-1]["sql"].endswith("password = '[redacted]', first_name = 'Ada'")


@pytest.mark.parametrize(
    ("sql", "slots"),
    [
        ('INSERT INTO t ("a", "api_key") VALUES (%s, %s), (lower(%s), %s) RETURNING id', {1, 3}),
        (
            "insert into t(password, b) values(%s, %s) on conflict (b) do update set password = %s, b = %s",
            {0, 2},
        ),
        ('INSERT INTO t ("a", "secret") SELECT * FROM UNNEST((%s)::varchar(10)[], (%s)::text[])', {1}),
        ("SELECT 1 FROM t WHERE a LIKE '%%s' AND session_key IN (%s, %s) AND b = %s LIMIT %s", {0, 1}),
        ('SELECT 1 FROM "authtoken_token" WHERE "authtoken_token"."key" = %s', {0}),
        ("SELECT password FROM t WHERE max_tokens = %s AND key = %s", set()),
        ("UPDATE t SET token = %(new)s WHERE id = %(id)s", {"new"}),
    ],
)
def test_each_parameter_is_matched_to_its_column(sql, slots):
    assert sql_text.read(sql).secret_slots == slots


def test_explain_gives_a_plan_from_the_recorded_alias(visit, other):
    def view(request):
        Author.objects.using(other).filter(name="Ada").first()
        execute(
            "SELECT name AS password FROM hostapp_author t WHERE 'token' = 'token' AND name = %s",
            ["x"],
            other,
        )
        execute("SELECT 1 FROM (SELECT name AS token FROM hostapp_author) t WHERE token = %s", ["x"], other)

    plans = [explain(query) for query in visit(view)["queries"]]
    assert all("hostapp_author" in str(plan["rows"]) for plan in plans)
    assert [plan["approximate"] for plan in plans] == [False, False, True]


@pytest.mark.parametrize("other", ["postgresql"], indirect=True)
def test_explain_never_runs_the_query(visit, other):
    execute("CREATE SEQUENCE tickets", alias=other)
    [query] = visit(lambda request: execute("SELECT nextval('tickets')", alias=other))["queries"]
    assert explain(query)["rows"]
    assert execute("SELECT nextval('tickets')", alias=other) == [(2,)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM hostapp_author",
        "SELECT 1; DELETE FROM hostapp_author",
        "SELECT '\\'; DELETE FROM hostapp_author; --'",
        "WITH gone AS (DELETE FROM hostapp_author RETURNING id) SELECT * FROM gone",
        "SELECT * INTO copy FROM hostapp_author",
        "SELECT * FROM hostapp_author FOR UPDATE",
        "ANALYZE SELECT 1",
        "(ANALYZE) SELECT 1",
        "SELECT %s",
    ],
)
def test_explain_refuses_all_but_a_plain_select(sql):
    query = {"sql": sql, "alias": "default"}
    assert refusal(query)
    with pytest.raises(NotExplained):
        explain(query)
