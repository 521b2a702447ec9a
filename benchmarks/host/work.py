"""Does the work that the parent made up, and reads the clocks."""

import json
import statistics
import time
from importlib import import_module

from benchmarks.host import site

# What any project with an SDK loads, whichever tool it has. Leaving it out of start-up leaves out its noise.
COMMON_MODULES = (
    "django.contrib.auth.hashers",
    "django.db.backends.sqlite3.base",
    "django.db.models",
    "django.shortcuts",
    "django.template.backends.django",
    "httpx2",
    "openai.resources.chat",
)

_history = []


def request(target, body):
    status, content = site.fetch(target, body)
    if status != 200:
        raise RuntimeError(f"{target} answered {status}: {content[:2000]}")
    return content


def doer(kind):
    return request if kind == "request" else import_module(f"{__package__}.model").call


def perform(kind, items):
    """Returns when the last item ended, by a clock that all processes share."""
    do = doer(kind)
    for item in items:
        do(*item)
    return time.monotonic()


def measure(kind, items, pause_s):
    """Milliseconds for each item: waited, of the caller's CPU, and of all threads' CPU until all is stored."""
    do, waits = doer(kind), []
    process, thread = time.process_time(), time.thread_time()
    for item in items:
        started = time.perf_counter()
        do(*item)
        waits.append(time.perf_counter() - started)
        if pause_s:
            time.sleep(pause_s)
    thread = time.thread_time() - thread
    site.flush()
    process = time.process_time() - process
    seconds = {
        "wait": statistics.median(waits),
        "CPU": process / len(items),
        "mean wait": statistics.fmean(waits),
        "caller's CPU": thread / len(items),
    }
    return {name: value * 1000 for name, value in seconds.items()}


def converse(rounds, in_extra_body):
    """Go on with one conversation, sending all of it each round.

    The SDK walks `messages` against their types, which takes minutes in a long conversation. It sends
    `extra_body` as it is, and the bytes on the wire are the same.
    """
    call = doer("call")
    for arguments, *reply in rounds:
        _history.extend(arguments["messages"])
        sent = {"messages": list(_history)}
        answer = call(arguments | ({"extra_body": sent} if in_extra_body else sent), *reply)
        _history.append({"role": "assistant", "content": answer})


def fill(count):
    import_module("benchmarks.filling").fill(count, count)


def chat(conversations):
    """Hold conversations, with one HTTP request and one run for each round."""
    model = import_module(f"{__package__}.model")
    for rounds in conversations:
        history = []
        for arguments, model.transport.content_type, model.transport.chunks in rounds:
            history += arguments["messages"]
            reply = request("/ask/", json.dumps(arguments | {"messages": history}).encode())
            history.append(json.loads(reply)["choices"][0]["message"])
            if len(history) % 100 == 0:  # A long conversation would fill the writer's queue.
                site.flush()
    site.flush()


def start_up(setup, first_request, first_call):
    """Milliseconds from before `django.setup()` to the end of the first call, and of CPU until both are stored."""
    for name in COMMON_MODULES:
        import_module(name)
    started, process = time.perf_counter(), time.process_time()
    site.start(*setup)
    perform("request", [first_request])
    perform("call", [first_call])
    waited = time.perf_counter() - started
    site.flush()
    return {"wait": waited * 1000, "CPU": (time.process_time() - process) * 1000}
