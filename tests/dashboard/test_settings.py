import json

import pytest

from tests.support.api import spans
from tests.support.collected import collect, span
from traces import conf

FORM = "application/x-www-form-urlencoded"


def change(warlock, **values):
    return warlock.send("POST", "/api/settings", data=json.dumps(values), content_type="application/json")


def submit(warlock, form):
    return warlock.send("POST", "/settings", data=form, content_type=FORM)


def setting(warlock, name):
    found = warlock.get("/api/settings")["settings"][name]
    return found["value"], found["source"]


def text(warlock):
    return warlock.fetch("/settings").content.decode()


def test_it_says_that_prompts_are_stored_where_and_how_much(client, provider, warlock):
    warlock.configure(DATABASE=None)
    client.get("/ask/")
    answer, file = warlock.get("/api/settings"), warlock.data_dir / "warlock.sqlite3"
    wal = file.with_name("warlock.sqlite3-wal").stat().st_size
    assert wal and answer["store"]["bytes"] >= file.stat().st_size + wal
    assert answer["kept"] == {"conversations": 1, "traces": 1, "requests": 1, "jobs": 0, "runs": 1}
    assert all(words in text(warlock) for words in ("Prompts are stored", str(file), "sends them nowhere"))


def test_a_limit_set_here_wins_until_it_is_reset(warlock):
    assert setting(warlock, "maxRequests") == (200, "default")
    warlock.configure(MAX_REQUESTS=5)
    assert setting(warlock, "maxRequests") == (5, "settings")
    for number in range(5):
        collect(span(f"Run {number}"))
    assert submit(warlock, "maxRequests=2").status_code == 303
    assert len(warlock.runs()) == 2
    warlock.configure(MAX_REQUESTS=9)
    assert setting(warlock, "maxRequests") == (2, "page")
    assert "<code>MAX_REQUESTS</code> is 9" in text(warlock)
    submit(warlock, "maxRequests=junk&action=reset")
    assert setting(warlock, "maxRequests") == (9, "settings")


def test_a_command_shows_the_limits_that_the_app_saved(warlock, monkeypatch):
    warlock.configure(MAX_TRACES=7, RECORD_CONTENT=False)
    warlock.fetch("/")
    warlock.configure(MAX_TRACES=500, RECORD_CONTENT=True)
    monkeypatch.setattr(conf, "role", "tool")
    assert setting(warlock, "maxTraces") == (7, "settings")
    assert change(warlock, recordContent=True).status_code == 400


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("maxTraces", " 1,000\n", 1000),
        ("maxTraces", "1 000", 1000),
        ("maxTraces", 30.0, 30),
        ("traceRetentionDays", ".5", 0.5),
        ("editor", " VS Code ", "vscode"),
        ("recordContent", " OFF ", False),
        ("editorPaths", {" /app": "C:\\shop\\"}, {"/app/": "C:/shop/"}),
    ],
)
def test_values_are_read_as_people_type_them(warlock, name, typed, value):
    assert change(warlock, **{name: typed}).status_code == 200
    assert setting(warlock, name) == (value, "page")


@pytest.mark.parametrize(
    ("name", "typed", "fix"),
    [
        *(
            ("maxTraces", wrong, "whole number")
            for wrong in (0, "-1", "1.5", "ten", True, [], "9" * 5000, "²")
        ),
        *(("traceRetentionDays", wrong, "days above 0") for wrong in ("0", "nan", "0,500", "1e999")),
        *(("editor", wrong, "{path}") for wrong in ("vim", "JavaScript:alert('{path}')", "zed://file", 3)),
        ("editorPaths", {"app": "/shop"}, "absolute folders"),
        ("recordContent", "maybe", "true or false"),
        ("max_traces", 5, "no such setting"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_value_is_named_and_nothing_changes(warlock, name, typed, fix):
    response = change(warlock, maxRequests=3, **{name: typed})
    assert response.status_code == 400
    assert response.json()["error"].startswith(f"{name}: ") and fix in response.json()["error"]
    assert setting(warlock, "maxRequests") == (200, "default")


def test_a_body_that_is_no_object_or_too_big_is_refused(warlock):
    for body, status in (("[1]", 400), ("{", 400), (" " * 300_000, 413)):
        assert (
            warlock.send("POST", "/api/settings", data=body, content_type="text/plain").status_code == status
        )


def test_the_form_keeps_a_wrong_value_as_text(warlock):
    response = submit(warlock, 'maxTraces="><b>')
    assert response.status_code == 400
    assert b'value="&#34;&gt;&lt;b&gt;"' in response.content and b"Use a whole number" in response.content


def test_the_switch_cannot_override_record_content_false(warlock):
    warlock.configure(RECORD_CONTENT=False)
    assert "cannot be overridden" in change(warlock, recordContent=True).json()["error"]
    assert setting(warlock, "recordContent") == (False, "settings")
    assert "Prompts are not stored" in text(warlock)


def test_another_origin_changes_nothing(warlock):
    headers = {"Origin": "http://elsewhere.test", "Sec-Fetch-Site": "cross-site"}
    assert (
        warlock.send("POST", "/settings", data="maxTraces=1", content_type=FORM, headers=headers).status_code
        == 403
    )
    assert setting(warlock, "maxTraces") == (500, "default")


def test_otlp_output_is_named_without_its_credentials(warlock, provider):
    assert warlock.get("/api/settings")["otlpOutput"] == {"on": False}
    output = {"URL": f"{provider.url}/hush?key=hush", "HEADERS": {"Authorization": "hush"}, "CONTENT": True}
    warlock.configure(OTLP_OUTPUT=output)
    assert "with their prompts and answers" in text(warlock)
    assert "hush" not in text(warlock) + warlock.fetch("/api/settings").content.decode()


def test_postgresql_is_described_searched_and_emptied(warlock, postgres_database, client, provider):
    warlock.configure(DATABASE=postgres_database)
    request_id = client.get("/ask/", {"q": "zq-prompt"})["X-Request-ID"]
    failed = collect(span("agent", status="failed", error={"type": "E", "message": "zq-raised"}))
    store = warlock.get("/api/settings")["store"]
    assert store["engine"] == "postgresql" and store["bytes"] > 0
    assert store["location"].startswith(f"{postgres_database['NAME']} on ")
    assert "write-ahead log and backups" in text(warlock)
    assert len(warlock.get("/api/search", q="zq-prompt")["hits"]) == 1
    [call] = spans(warlock.only_run(requestId=request_id), "model")
    assert warlock.get("/api/source", site=call["attributes"]["callSite"])["lines"]
    assert submit(warlock, "action=delete&quoted=1").status_code == 303
    assert "zq-" not in json.dumps(
        [warlock.request(request_id), warlock.run(failed), warlock.get("/api/conversations")]
    )
    assert not warlock.get("/api/settings")["store"]["wipePending"]


def test_an_unusable_store_is_explained(warlock, tmp_path):
    (tmp_path / "file").touch()
    data_dir = warlock.data_dir
    warlock.configure(DATA_DIR=tmp_path / "file" / "store", DATABASE=None)
    assert warlock.fetch("/api/settings").status_code == 503
    assert b"DATA_DIR" in submit(warlock, "maxTraces=3").content
    warlock.configure(DATA_DIR=data_dir)
