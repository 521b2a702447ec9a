import secrets
import signal
import sys
from types import SimpleNamespace

import django
import pytest
from asgiref.testing import ApplicationCommunicator
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer, WebsocketConsumer
from django.conf import settings
from django.utils import timezone

import traces
from devtools import recording
from devtools.jobs import tasks
from tests.hostapp.views.jobs import executor
from tests.hostapp.work import work
from tests.support.processes import Process, manage, run_script
from tests.support.waiting import eventually
from traces.context import Scope
from traces.store import queued
from traces.store.batch import transaction


def jobs(warlock, **filters):
    return [warlock.request(job["id"]) for job in reversed(warlock.get("/api/background", **filters)["jobs"])]


def run_names(warlock, **filters):
    return sorted(row["name"] for row in warlock.runs(**filters))


def assert_has_its_timeline(job, run_name):
    assert "SELECT 1" in [query["sql"] for query in job["queries"]]
    assert f"working on {run_name}" in [log["message"] for log in job["logs"]]
    assert job["runs"][0]["name"] == run_name


def test_pool_work_links_to_its_request_and_a_bare_thread_does_not(warlock, client):
    request_id = client.get("/jobs/threads/")["X-Request-ID"]
    executor.submit(work, "later, from no request").result()
    assert run_names(warlock, requestId=request_id) == ["by keyword", "executor", "thread pool"]
    assert warlock.request(request_id)["queryCount"] == 3
    unlinked = [row["name"] for row in warlock.runs() if "requestId" not in row]
    assert unlinked == ["later, from no request", "bare thread"]


@pytest.mark.anyio
async def test_run_in_executor_links_to_its_request(warlock, async_client):
    response = await async_client.get("/jobs/in_executor/")
    assert run_names(warlock, requestId=response["X-Request-ID"]) == ["run_in_executor"]


def test_the_projects_commands_are_records_and_djangos_are_not(warlock):
    manage("check", warlock=warlock.keys)
    assert manage("digest", "--password=hunter2", warlock=warlock.keys).stdout == "digest\n"
    assert "the job broke" in manage("digest", "--fail", warlock=warlock.keys, check=False).stderr

    good, bad = jobs(warlock)
    assert_has_its_timeline(good, "digest")
    assert (good["kind"], good["name"], good["attributes"]["password"]) == ("command", "digest", "[redacted]")
    assert (good["outcome"], bad["outcome"], bad["exception"]["type"]) == (
        "completed",
        "failed",
        "ValueError",
    )
    assert warlock.requests() == []
    assert ["requestId" in row for row in warlock.runs()] == [False, False]


def test_a_command_that_a_view_calls_is_part_of_the_request(warlock, client):
    assert_has_its_timeline(warlock.request(client.get("/jobs/command/")["X-Request-ID"]), "digest")
    assert jobs(warlock) == []


class Chat(WebsocketConsumer):
    def receive(self, text_data):
        self.send(work(text_data))


class AsyncChat(AsyncWebsocketConsumer):
    async def receive(self, text_data):
        await self.send(await database_sync_to_async(work)(text_data))


@pytest.mark.anyio
@pytest.mark.parametrize("consumer", [Chat, AsyncChat])
async def test_each_message_of_a_consumer_is_a_record(warlock, client, consumer):
    client.get("/ping/")
    socket = ApplicationCommunicator(consumer.as_asgi(), {"type": "websocket", "path": "/chat/"})
    await socket.send_input({"type": "websocket.connect"})
    await socket.receive_output(10)
    await socket.send_input({"type": "websocket.receive", "text": "hello"})
    assert (await socket.receive_output(10))["text"] == "hello"
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(10)

    found = jobs(warlock)
    steps = ("connect", "receive", "disconnect")
    assert [job["name"] for job in found] == [f"{consumer.__name__} · websocket.{step}" for step in steps]
    assert {job["outcome"] for job in found} == {"completed"}
    assert_has_its_timeline(found[1], "hello")


QUEUE_TWO = """
from django.test import Client
for query in ("", "?fail"):
    print(Client(headers={{"Host": "localhost"}}).get("/jobs/{kind}/" + query)["X-Request-ID"])
"""


def test_a_prefork_worker_keeps_the_id_of_the_request_that_queued_each_task(warlock, provider, redis_url):
    host = {
        "warlock": warlock.keys,
        "env": {"HOSTAPP_BROKER": redis_url, "HOSTAPP_QUEUE": secrets.token_hex()},
    }
    good, bad = run_script(QUEUE_TWO.format(kind="celery"), **host).stdout.split()
    options = "--pool=prefork --concurrency=2 --max-tasks-per-child=1 --without-mingle --without-gossip"
    with Process(
        sys.executable, "-m", "celery", "-A", "tests.hostapp.celery_app", "worker", *options.split(), **host
    ) as worker:
        worker.wait_until(lambda: len(jobs(warlock)) == 3)
        worker.popen.send_signal(signal.SIGTERM)
        assert worker.popen.wait(30) == 0

    first, second = jobs(warlock, requestId=good)
    assert_has_its_timeline(first, "summarise")
    assert (first["kind"], second["name"]) == ("celery", "tests.hostapp.celery_app.follow_up")
    assert run_names(warlock, requestId=good) == ["follow up", "summarise", "summarise"]
    [failed] = jobs(warlock, requestId=bad)
    assert (failed["outcome"], failed["exception"]["message"]) == ("failed", "the job broke")


def test_an_eager_celery_task_is_a_record_of_its_request(warlock, provider, client, request):
    from tests.hostapp.celery_app import app

    app.conf.task_always_eager = True
    request.addfinalizer(lambda: app.conf.update(task_always_eager=False))
    request_id = client.get("/jobs/celery/")["X-Request-ID"]
    assert [job["attributes"]["eager"] for job in jobs(warlock, requestId=request_id)] == [True, True]
    assert warlock.request(request_id)["queryCount"] == 0


@pytest.mark.parametrize("in_a_worker", [False, True])
def test_a_django_task_keeps_the_id_of_the_request_that_queued_it(warlock, tmp_path, in_a_worker):
    backport = ["django_tasks"] if django.VERSION < (6, 0) else []
    host_settings = {"INSTALLED_APPS": [*settings.INSTALLED_APPS, *backport, "django_tasks_db"]}
    host = {"warlock": warlock.keys, "settings": host_settings, "env": {"HOSTAPP_DIR": str(tmp_path)}}
    script = QUEUE_TWO.format(kind="task")
    if in_a_worker:
        host_settings["TASKS"] = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend"}}
        script = "from django.core.management import call_command\n" + (
            f"call_command('migrate', 'django_tasks_database', verbosity=0)\n{script}"
        )
    good, bad = run_script(script, **host).stdout.split()
    if in_a_worker:
        manage("db_worker", "--batch", "--no-reload", "--no-startup-delay", **host)

    [done], [failed] = jobs(warlock, requestId=good), jobs(warlock, requestId=bad)
    assert_has_its_timeline(done, "tidy")
    assert (done["kind"], done["name"], len(jobs(warlock))) == ("task", "tests.hostapp.tasks.tidy", 2)
    assert run_names(warlock, requestId=good) == ["tidy"]
    assert failed["exception"]["type"] == "ValueError"


def test_a_task_that_outruns_its_note_is_stored_at_once_and_linked_later(warlock, db, monkeypatch):
    monkeypatch.setattr(tasks, "NOTE_DELAY_S", 60)
    task = SimpleNamespace(module_path="tidy", queue_name="default", backend="default")
    result = SimpleNamespace(id="t1", task=task, enqueued_at=timezone.now(), status="SUCCESSFUL")
    tasks._starting(result)
    work("early")
    tasks._ended(result)
    assert ["requestId" in job for job in jobs(warlock)] == [False]

    with transaction() as batch:
        queued.note(batch, "t1", Scope("r1", "r1", "the client's"))
    [job] = eventually(lambda: jobs(warlock, requestId="r1"))
    assert (job["clientRequestId"], run_names(warlock, requestId="r1")) == ("the client's", ["early"])


@pytest.mark.parametrize("note_is_late", [False, True])
def test_a_task_that_a_task_queues_keeps_the_first_request(warlock, db, monkeypatch, note_is_late):
    def note():
        with transaction() as batch:
            queued.note(batch, "first", Scope("r1", "r1", None))

    monkeypatch.setattr(tasks, "NOTE_DELAY_S", 60)
    task = SimpleNamespace(module_path="tidy", queue_name="default", backend="default")
    result = SimpleNamespace(id="first", task=task, enqueued_at=timezone.now(), status="SUCCESSFUL")
    if not note_is_late:
        note()
    tasks._starting(result)
    tasks._queued(SimpleNamespace(id="second"))
    tasks._ended(result)
    if note_is_late:
        eventually(lambda: len(tasks._retries) == 2)
        note()
    traces.flush()
    assert queued.request_of("second") == ("r1", None)


def test_a_long_job_is_listed_while_it_runs(warlock, db, monkeypatch):
    monkeypatch.setattr(recording, "SHOW_OPEN_EVERY_S", 0.05)
    with recording.record("command", "import"):
        work("first")
        [job] = eventually(lambda: [job for job in jobs(warlock) if job["logs"]])
        assert (job["open"], job["outcome"]) == (True, "incomplete")
    assert [("open" in job, job["outcome"]) for job in jobs(warlock)] == [(False, "completed")]


RQ_WORKER = """
import os


class BaseWorker:
    is_horse = False

    def perform_job(self, job):
        return job()


class Worker(BaseWorker):
    def execute_job(self, job):
        if pid := os.fork():
            return os.waitpid(pid, 0)[1]
        self.is_horse = True
        os._exit(self.perform_job(job) != "in a horse")
"""


def test_a_run_in_an_rq_work_horse_is_kept(warlock, tmp_path):
    (tmp_path / "rq").mkdir()
    (tmp_path / "rq" / "__init__.py").touch()
    (tmp_path / "rq" / "worker.py").write_text(RQ_WORKER)
    script = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from rq.worker import Worker
        from tests.hostapp.work import work
        sys.exit(Worker().execute_job(lambda: work("in a horse")) != 0)
    """
    run_script(script, tmp_path, warlock=warlock.keys)
    assert run_names(warlock) == ["in a horse"]
