"""A project with the two documented lines, and settings or clients that a dashboard might trip over."""

import socket
import sys

import pytest
from playwright.sync_api import expect

from tests.cli.projects import make_project
from tests.support.processes import run, run_script
from tests.support.servers import serve

TWO_LINES = """
INSTALLED_APPS = [*INSTALLED_APPS, "django.contrib.contenttypes", "django.contrib.auth", "traces", "devtools"]
MIDDLEWARE = ["devtools.middleware.WarlockMiddleware"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
"""


def strict_policy(get_response):
    def middleware(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'none'"
        return response

    return middleware


def test_the_project_migrates_and_passes_its_tests_with_no_other_setting(tmp_path):
    project = make_project(tmp_path, TWO_LINES)

    def manage(command):
        env = {"DJANGO_SETTINGS_MODULE": "shop.settings"}
        return run(sys.executable, "manage.py", command, cwd=project, env=env)

    assert "Apply all migrations: auth, contenttypes\n" in manage("migrate").stdout
    assert "Ran 1 test" in manage("test").stderr
    assert b"warlock" not in (project / "db.sqlite3").read_bytes()
    assert not (project / ".warlock").exists()


WITHOUT_JINJA = 'import sys; sys.modules["jinja2"] = sys.modules["markupsafe"] = None'
VISIT = """
from django.core import checks
from django.test import Client

client = Client(headers={"Host": "localhost"})
assert client.get("/ping/").status_code == 200
[warning] = checks.run_checks(tags=["warlock"])
assert not warning.is_serious()
print(warning.msg, warning.hint)
print(client.get("/__warlock").json()["error"])
"""


def test_a_missing_dependency_is_named_with_its_fix_and_the_app_goes_on(warlock):
    warning, page = run_script(WITHOUT_JINJA + VISIT, warlock=warlock.keys).stdout.splitlines()
    command = f"{WITHOUT_JINJA}; from devtools.cli import main; main()"
    dump = run(
        sys.executable, "-c", command, "dump", "--data-dir", str(warlock.keys["DATA_DIR"]), check=False
    )
    for said in (warning, page, dump.stderr):
        assert "needs jinja2 and markupsafe" in said and "pip install" in said


def test_a_gateway_is_refused_with_a_hint_and_no_name_is_looked_up(client, warlock, monkeypatch, caplog):
    looked_up = []
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getfqdn"):
        monkeypatch.setattr(socket, name, lambda *args, **_: looked_up.append(args))
    refused = client.get("/__warlock/static/v0/js/main.js", REMOTE_ADDR="172.18.0.1")
    assert (refused.status_code, refused.content) == (404, b"")
    assert "172.18.0.1" in caplog.text and "DASHBOARD_CLIENTS" in caplog.text
    warlock.configure(DASHBOARD_CLIENTS=["172.18.0.1"], DASHBOARD_HOSTS=["web"])
    allowed = client.get("/__warlock/static/v0/js/main.js", REMOTE_ADDR="172.18.0.1", headers={"Host": "web"})
    assert (allowed.status_code, looked_up) == (200, [])


@pytest.mark.usefixtures("host_database")
def test_the_dashboard_renders_and_updates_whatever_the_projects_front_end_settings(page, tmp_path):
    settings = {
        "MIDDLEWARE": ["devtools.middleware.WarlockMiddleware", f"{__name__}.strict_policy"],
        "TEMPLATES": [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": False}],
        "STATIC_URL": "https://static.invalid/",
        "SILENCED_SYSTEM_CHECKS": [f"admin.{code}" for code in ("E402", "E404", "E408", "E409", "E410")],
    }
    with serve("runserver", data_dir=tmp_path, settings=settings) as server:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{server.dashboard}/requests")
        expect(page.locator("#pause")).to_have_text("Live")
        assert server.http.get("/named-run/live/").headers["Content-Security-Policy"] == "default-src 'none'"
        page.get_by_text("/named-run/live/").first.wait_for()
        assert all(url.startswith((server.url, "data:")) for url in asked)
        page.goto("about:blank")
