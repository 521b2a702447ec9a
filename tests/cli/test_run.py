import os
import signal
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.cli.commands import WARLOCK, store_options, warlock_command
from tests.cli.projects import make_project
from tests.support.environment import ROOT
from tests.support.processes import Process
from tests.support.servers import Server
from tests.support.waiting import free_port

PYTHON = sys.executable
MIDDLEWARE = "devtools.middleware.WarlockMiddleware"


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path)


@pytest.fixture(scope="module")
def other_python(tmp_path_factory):
    """An environment with Django and httpx, but not Warlock or its other dependencies."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for name in ("django", "asgiref", "sqlparse", "httpx", "httpcore", "h11", "certifi", "idna"):
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    return ["sh", "-c", 'PYTHONPATH="${PYTHONPATH%%:*}" exec "$@"', "sh", folder / "bin" / "python"]


def test_runserver_gets_the_dashboard_through_a_reload_in_a_python_that_lacks_warlock(
    project, provider, other_python
):
    port = free_port()
    command = [*other_python, "manage.py", "runserver", port]
    prices = 'PROVIDERS={"127.0.0.1": "openai"}'
    with Server(*WARLOCK, "run", "--set", prices, *command, port=port, cwd=project) as server:
        server.wait_for_port(port)
        request_id = server.http.get("/ask/").headers["X-Request-ID"]
        assert server.wait_until(lambda: server.runs(requestId=request_id))[0]["cost"] > 0
        with server.events():  # as an open tab holds
            server.wait_until(lambda: (project / "shop/urls.py").touch() or "reloading" in server.output)
            server.wait_until(lambda: server.output.count("development server at") > 1)
        assert server.runs(requestId=request_id)
        assert server.fetch("/ai").status_code == server.fetch("/static/htmx.js").status_code == 200
        with server.events() as events:
            server.http.get("/ask/")
            assert events.next("ai")
        assert server.output.count(f"Warlock dashboard: {server.dashboard}\n") == 1
    assert (project / ".warlock").is_dir()


def test_the_project_cannot_import_what_warlock_borrows(other_python):
    code = "import importlib.util as u, sys; print(u.find_spec('msgspec'), [p for p in sys.path if 'launch' in p])"
    assert warlock_command("run", *other_python, "-c", code).stdout == "None []\n"


def test_a_python_that_cannot_borrow_runs_the_project_without_warlock(project, other_python):
    another_abi = ["sh", "-c", 'WARLOCK_RUN=$(echo "$WARLOCK_RUN" | sed s/cpython-/other-/) exec "$@"', "sh"]
    done = warlock_command("run", *another_abi, *other_python, "job.py", cwd=project)
    assert done.stdout == "shop\n"
    assert "Install django-warlock in the project's environment" in done.stderr


def test_a_script_that_configures_its_own_settings_is_recorded(warlock, provider, project):
    code = (
        "import django; from django.conf import settings; settings.configure(DEBUG=True); django.setup();"
        "from shop.urls import ask; ask(None)"
    )
    done = warlock_command("run", *store_options(warlock), PYTHON, "-c", code, cwd=project)
    assert "warlock serve --data" in done.stderr
    assert [run["status"] for run in warlock.runs()] == ["completed"]


def test_a_celery_worker_is_recorded(warlock, provider, project, redis_url):
    (project / "worker.py").write_text(
        "import celery, celery.signals\n"
        f"app = celery.Celery(broker={redis_url!r})\n"
        f"app.conf.task_default_queue = {project.name!r}\n"
        "@app.task\ndef ask():\n    from shop import urls\n    urls.ask(None)\n"
        "@celery.signals.worker_ready.connect\ndef start(**_):\n    ask.delay()\n"
    )
    command = ["-m", "celery", "-A", "worker", "worker", "-c1", "--without-mingle", "--without-gossip"]
    env = {"DJANGO_SETTINGS_MODULE": "shop.settings"}
    with Process(*WARLOCK, "run", *store_options(warlock), PYTHON, *command, cwd=project, env=env) as worker:
        assert len(worker.wait_until(warlock.runs)) == 1


def test_the_two_lines_are_not_doubled(tmp_path):
    lines = f'INSTALLED_APPS = ["traces.apps.TracesConfig", "devtools"]\nMIDDLEWARE = ["a.b", "{MIDDLEWARE}"]'
    done = warlock_command("run", PYTHON, "job.py", cwd=make_project(tmp_path, lines))
    assert done.stdout.split() == ["traces.apps.TracesConfig", "devtools", "a.b", MIDDLEWARE]


def test_it_says_that_debug_is_off_and_adds_nothing(tmp_path):
    done = warlock_command("run", PYTHON, "job.py", cwd=make_project(tmp_path, "DEBUG = False"))
    assert done.stdout == "shop\n"
    assert "DEBUG is false" in done.stderr


def test_it_stands_back_from_another_package_of_its_name(project):
    (project / "devtools.py").touch()
    done = warlock_command("run", "env", "-C", project, PYTHON, "job.py")
    assert done.stdout == "shop\n"
    assert "another package has its name 'devtools'" in done.stderr


def test_the_projects_tests_pass_and_leave_no_store(project):
    assert "Ran 1 test" in warlock_command("run", PYTHON, "manage.py", "test", cwd=project).stderr
    assert not (project / ".warlock").exists()


def test_the_commands_own_sitecustomize_path_input_and_exit_code_work(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'mine'")
    code = "import sys; print(sys.modules['sitecustomize'].MARK, input(), *sys.argv[1:]); sys.exit(7)"
    env = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path)])}
    done = warlock_command("run", PYTHON, "-c", code, "--help", "--set", input="typed", env=env, check=False)
    assert (done.returncode, done.stdout) == (7, "mine typed --help --set\n")
    assert "never called django.setup()" in done.stderr


@pytest.mark.parametrize("sets_up", [False, True])
def test_it_says_so_if_a_script_imports_django_but_never_sets_it_up(project, sets_up):
    code = "import django.conf; django.conf.settings.DEBUG;" + "django.setup()" * sets_up
    env = {"DJANGO_SETTINGS_MODULE": "shop.settings"}
    done = warlock_command("run", PYTHON, "-c", code, cwd=project, env=env)
    assert ("recorded nothing" in done.stderr) is not sets_up


def test_a_signal_reaches_the_command():
    with Process(*WARLOCK, "run", "sh", "-c", "trap 'exit 9' TERM; echo ready; sleep 60 & wait") as process:
        process.wait_for_output("ready")
        process.popen.send_signal(signal.SIGTERM)
        assert process.popen.wait(60) == 9


def test_an_unknown_command_exits_as_in_a_shell():
    done = warlock_command("run", "no-such-program", check=False)
    assert (done.returncode, "Cannot run 'no-such-program'" in done.stderr) == (127, True)


@pytest.mark.parametrize(
    ("line", "url"),
    [
        ("manage.py runserver", "http://127.0.0.1:8000"),
        ("manage.py runserver -v 2 0.0.0.0:9000 --noreload", "http://127.0.0.1:9000"),
        ("manage.py runserver_plus [::1]:81", "http://[::1]:81"),
        ("/bin/uvicorn shop.asgi:app --host localhost --port=9001", "http://localhost:9001"),
        ("/lib/daphne/__main__.py -b ::1 -p 9002 shop.asgi:app", "http://[::1]:9002"),
        ("gunicorn -w 16 -b :9003 shop.wsgi", "http://127.0.0.1:9003"),
        ("gunicorn -c gunicorn.conf.py", None),
        ("gunicorn --bind unix:shop.sock", None),
        ("celery worker", None),
    ],
)
def test_the_dashboards_address_comes_from_the_command_line(line, url, monkeypatch):
    from devtools.cli.launch._warlock_launch.address import server_url

    monkeypatch.setattr(sys, "argv", line.split())
    assert server_url() == url
