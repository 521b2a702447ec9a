import os

from celery import Celery

from tests.hostapp.sdks import openai_client
from tests.hostapp.work import work

app = Celery("hostapp", broker=os.environ.get("HOSTAPP_BROKER", "memory://"))
app.conf.task_default_queue = os.environ.get("HOSTAPP_QUEUE", "celery")


@app.task
def summarise(fail=False):
    work("summarise", fail)
    openai_client().chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": "Hi"}])
    follow_up.delay()


@app.task
def follow_up():
    work("follow up")
