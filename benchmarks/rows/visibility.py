"""From the end of a call until a dashboard can show it."""

import functools
import json
import time
from collections import defaultdict

from benchmarks.client import Client, phoenix_spans, warlock_api, warlock_runs
from benchmarks.inputs import Inputs

ROUNDS = 18
OWN, OTHER = "own process", "another process"


def after_a_call(lab, result):
    result.title = "Call's end until visible"
    workers = lab.workers("warlock", "phoenix")
    server = workers["warlock"]
    other = lab.workers("warlock", folder=server.folder)["warlock"]
    server.serve()
    events = lab.row.enter_context(Client(server.port)).begin("/__warlock/api/stream")
    ways = {
        ("warlock", OWN): functools.partial(_until_announced, server, server, events),
        ("warlock", OTHER): functools.partial(_until_announced, other, server, events),
    }
    if "phoenix" in workers:
        ways["phoenix", OWN] = functools.partial(_until_stored, workers["phoenix"], lab.phoenix)
        before = phoenix_spans(lab.phoenix)
    inputs, samples, rounds = Inputs(), defaultdict(list), 1 + lab.samples(ROUNDS)
    for _ in range(rounds):
        for way, seconds in ways.items():
            time.sleep(inputs.random.uniform(0.05, 0.15))  # out of step with anything that polls
            samples[way].append(1000 * seconds([tuple(inputs.call(1, lab.size(200), lab.size(40)))]))
    for (tool, measure), values in samples.items():
        result.add(tool, measure, "ms", values[1:])
    result.beat(OWN, 2)
    result.limit(result.of(OTHER)["warlock"], under=150)
    result.check("warlock", {"calls": 2 * rounds}, {"calls": warlock_runs(server)})
    if "phoenix" in workers:
        result.check("phoenix", {"calls": rounds}, {"calls": phoenix_spans(lab.phoenix) - before})
        result.notes.append(
            "Phoenix is always a process of its own. Its one figure is set against the first."
        )


def _until_announced(caller, server, events, calls):
    ended, deadline = caller.ask("work.perform", "call", calls), time.monotonic() + 60
    while (line := events.readline()).strip() != b"event: ai":
        if not line or time.monotonic() > deadline:
            raise server.failure("The call was never announced.")
    elapsed = time.monotonic() - ended
    data = next(line for line in events if line.startswith(b"data:"))
    warlock_api(server, f"ai/runs/{json.loads(data.removeprefix(b'data:'))['traceId']}")
    return elapsed


def _until_stored(caller, phoenix, calls):
    before = phoenix_spans(phoenix)
    ended = caller.ask("work.perform", "call", calls)
    phoenix.wait_until(lambda: phoenix_spans(phoenix) > before)
    return time.monotonic() - ended
