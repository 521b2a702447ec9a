import json
import os
import runpy
import time

import pytest

import traces
from tests.otlp import reports
from tests.support.collected import call, collect, span
from traces import conf
from traces.store.batch import transaction
from traces.store.models.sites import Site

KEY = "sk-proj-" + "a1B2c3D4" * 6
SOURCE = f'''import traces
\f
PEM = """-----BEGIN PRIVATE KEY-----
{chr(10).join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"] * 12)}
-----END PRIVATE KEY-----"""
KEY = "{KEY}"
SECRET_KEY = "django-insecure-hunter2"
with traces.run("support"):  # <b>café</b>
    pass
'''
LINE = 19


@pytest.fixture
def project(tmp_path, override, warlock):
    (folder := tmp_path / "my shop").mkdir()
    override(BASE_DIR=folder)
    return folder


@pytest.fixture
def capture(warlock):
    def capture(file):
        """Run a file that was saved long ago, and return its call site."""
        file.write_text(SOURCE)
        os.utime(file, (1e9, 1e9))
        runpy.run_path(str(file))
        warlock.flush()
        return f"{file}:{LINE}"

    return capture


def run_page(warlock, trace_id=None):
    return warlock.fetch("/ai", run=trace_id or warlock.runs()[0]["traceId"]).content.decode()


def test_a_captured_line_is_shown_masked_with_its_editor_link(warlock, project, capture):
    site = capture(project / "views.py")
    assert f'data-source title="{site}">views.py:{LINE}</a>' in run_page(warlock)
    found = warlock.get("/api/source", site=site)
    assert found["state"] == "unchanged"
    assert found["lines"][LINE - found["firstLine"]].startswith("with traces.run")
    assert found["editorUrl"] == f"vscode://file{site}".replace(" ", "%20")
    page = warlock.fetch("/source", site=site).content.decode()
    assert f'<mark data-line="{LINE}">with traces.run(&#34;support&#34;):  # &lt;b&gt;café' in page
    assert not [secret for secret in (KEY, "hunter2", "MIIEvQ") if secret in page]


def test_a_changed_or_missing_file_is_admitted(warlock, project, capture):
    site = capture(file := project / "views.py")
    started_at = warlock.runs()[0]["startedAt"]
    os.utime(file, (time.time() + 5,) * 2)  # as when a later version has made a call from the same line
    assert warlock.get("/api/source", site=site, at=started_at)["state"] == "changed"
    file.write_text(f"# New\n{SOURCE}")
    assert b"These are its lines now" in warlock.fetch("/source", site=site).content
    file.write_text("")
    assert b"can no longer be shown" in warlock.fetch("/source", site=site).content
    file.unlink()
    assert b"This file is gone" in warlock.fetch("/source", site=site).content


def test_a_file_saved_under_a_running_process_is_not_vouched_for_as_unchanged(warlock, project):
    (file := project / "views.py").write_text(SOURCE)
    runpy.run_path(str(file))
    assert warlock.get("/api/source", site=f"{file}:{LINE}")["state"] == "uncertain"


def test_queries_and_tracebacks_are_captured_too(warlock, client, db):
    client.raise_request_exception = False
    [query, *_] = warlock.request(client.get("/timeline/everything/1/")["X-Request-ID"])["queries"]
    frame = warlock.request(client.get("/timeline/broken/")["X-Request-ID"])["exception"]["frames"][-1]
    for site in (query["callSite"], f"{frame['file']}:{frame['line']}"):
        assert warlock.get("/api/source", site=site)["lines"]


def test_an_address_alone_opens_nothing(warlock, project, capture):
    capture(project / "views.py")
    (project / "other.py").write_text(SOURCE)
    for site in ("views.py:1", f"other.py:{LINE}", f"../my shop/views.py:{LINE}", "views.py", "views.py:x"):
        assert warlock.fetch("/source", site=f"{project}/{site}").status_code == 404
    assert warlock.fetch("/api/source").status_code == 400


def test_a_claimed_call_site_opens_nothing(warlock, project, provider, openai_client):
    (file := project / "private.py").write_text(SOURCE)
    site = f"{file}:{LINE}"
    openai_client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": "Hi"}])
    [conversation] = warlock.get("/api/conversations")["conversations"]
    export = warlock.get(f"/api/conversations/{conversation['id']}/export")
    [request] = [event["payload"] for event in export["events"] if "callSite" in event["payload"]]
    request["callSite"] = site
    warlock.send("DELETE", "/api/conversations")
    assert (
        warlock.send(
            "POST", "/api/conversations/import", data=json.dumps(export), content_type="application/json"
        ).status_code
        == 200
    )
    with traces.run("forged", attributes={"callSite": site}):
        pass
    collect(span("collected", attributes={"callSite": site}))
    reports.report(warlock, reports.chat({"code.file.path": str(file), "code.line.number": LINE}))
    assert warlock.fetch("/source", site=site).status_code == 404
    page = warlock.fetch(f"/calls/{request['call']}").content.decode()
    assert f"private.py:{LINE}</code>" in page and "data-source" not in page


def test_a_collected_run_gets_no_link_even_to_a_captured_line(warlock, project, capture):
    attributes = {"callSite": capture(project / "views.py"), "truncated": True}
    page = run_page(warlock, collect(call(attributes=attributes, status="incomplete")))
    assert page.count(f"views.py:{LINE}</code>") == 2 and "data-source" not in page


def test_code_that_names_another_kind_of_file_is_not_captured(warlock, project):
    (secret := project / ".env").write_text("hush\n")
    (link := project / "link.py").symlink_to(secret)
    for file in (secret, link):
        exec(compile("with traces.run('x'): pass", str(file), "exec"))
        assert warlock.fetch("/source", site=f"{file}:1").status_code == 404


@pytest.mark.parametrize("target", [".env", "settings.py"])
def test_a_file_swapped_for_a_link_is_not_followed(warlock, project, capture, target):
    site = capture(file := project / "views.py")
    (project / target).write_text("hush\n" * 50)
    file.unlink()
    file.symlink_to(project / target)
    assert "lines" not in warlock.get("/api/source", site=site)


@pytest.mark.parametrize(
    ("role", "place"), [("tool", "my shop/private.py"), ("app", "private.py"), ("app", "my shop/.env")]
)
def test_someone_elses_store_cannot_vouch_for_a_file(warlock, project, monkeypatch, role, place):
    (file := project.parent / place).write_text("hush\n")
    with transaction() as batch:
        batch.insert(Site, site="x.py:1", path=str(file), digest="guess", edited_while_running=False)
        batch.set("editor", {"editor": "javascript:alert('{path}')"})
    monkeypatch.setattr(conf, "role", role)
    found = warlock.get("/api/source", site="x.py:1")
    assert "lines" not in found and found["editorUrl"].startswith("vscode://")


def test_a_command_shows_the_very_file_that_ran_through_the_folder_mapping(
    warlock, project, capture, monkeypatch
):
    site = capture(project / "views.py")
    moved = project.rename(project.with_name("host"))
    monkeypatch.setattr(conf, "role", "tool")
    warlock.configure(EDITOR="PyCharm", EDITOR_PATHS={project: moved, project.parent: "/elsewhere"})
    found = warlock.get("/api/source", site=site)
    assert found["lines"] and found["editorUrl"] == f"pycharm://open?file={moved}/views.py&line={LINE}"


def test_the_editor_chosen_on_the_page_wins_and_a_path_stays_a_path(warlock, project, capture):
    site = capture(project / "a&b#{line}.py")
    warlock.configure(EDITOR="pycharm")
    chosen = {"editor": "subl://open?url=file://{path}&line={line}", "editorPaths": {str(project): "/shop"}}
    warlock.send("POST", "/api/settings", data=json.dumps(chosen), content_type="application/json")
    expected = f"subl://open?url=file:///shop/a%26b%23%7Bline%7D.py&line={LINE}"
    assert warlock.get("/api/source", site=site)["editorUrl"] == expected
