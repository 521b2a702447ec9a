import sys

from example.provider import Answer, Usage
from tests.support.processes import run, run_script

WATCHFUL_HOST = """
import logging, traces
from django.apps import apps
from django.db import connections, router
from django.db.backends.signals import connection_created
from django.db.models import signals
from django.test import Client

seen = []
class Router:
    def __getattr__(self, name):
        return lambda *args, **kwargs: seen.append(name) or False
router.routers = [Router()]
note = lambda sender, signal, **_: seen.append((sender, signal))
names = "pre_init post_init pre_save post_save pre_delete post_delete pre_migrate post_migrate".split()
for signal in (connection_created, *(getattr(signals, name) for name in names)):
    signal.connect(note)
handler = logging.Handler(); handler.emit = seen.append
logging.getLogger("django.db").addHandler(handler); logging.getLogger("django.db").setLevel("DEBUG")
models = apps.get_models()

client = Client(headers={"Host": "localhost"})
client.get("/ask/"); traces.flush()
print(len(client.get("/__warlock/api/ai").json()["runs"]))
for page in ("", "/requests", "/traces", "/usage", "/settings", "/api/requests", "/api/conversations"):
    assert client.get("/__warlock" + page, follow=True).status_code == 200, page
client.delete("/__warlock/api/requests"); client.delete("/__warlock/api/conversations")
print(seen, list(connections), apps.get_models() == models)
"""


def test_the_hosts_routers_signals_and_sql_log_see_nothing(warlock, provider):
    assert run_script(WATCHFUL_HOST, warlock=warlock.keys).stdout.splitlines() == ["1", "[] ['default'] True"]


def test_the_migrations_match_the_models():
    run(sys.executable, "-m", "tools.makemigrations", "--check")


def test_the_apps_decimal_context_rounds_no_cost(provider, warlock):
    script = """
        import decimal, openai, traces
        from django.test import Client
        decimal.DefaultContext.prec = decimal.getcontext().prec = 2
        traces.subscribe(lambda run: print(run["cost"], decimal.getcontext().prec))
        openai.OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
        traces.flush()
        print(Client(headers={"Host": "localhost"}).get("/__warlock/api/ai").json()["aggregate"]["cost"])
        print(decimal.getcontext().prec)
    """
    provider.queue(Answer("Hi", usage=Usage(input=123_456, output=789)))
    keys = warlock.keys | {"PRICES": {"m": {"input": 1, "output": 1}}}
    assert run_script(script, warlock=keys).stdout.splitlines() == ["0.124245 2", "0.124245", "2"]
