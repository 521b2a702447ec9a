"""How much of `runserver`'s throughput is left, when many clients keep it busy."""

import http.client
import itertools
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.client import Client
from benchmarks.inputs import Inputs
from benchmarks.lab import Turns
from benchmarks.results import Target

ROUNDS = 5
TURN_S = 0.6
GOAL = 85


def throughput(lab, result):
    threads = lab.size(16)
    result.title = f"{threads} threads on `runserver`"
    workers = lab.workers("bare", "warlock", "orbit", "silk", "toolbar")
    inputs, sent = Inputs(), defaultdict(Counter)
    for worker in workers.values():
        worker.serve()
    for name, make in {"JSON requests": inputs.json_request, "pages": inputs.page}.items():
        requests, rates = [make() for _ in range(100)], defaultdict(list)
        for tool, worker in workers.items():
            sent[tool] += _turn(worker, requests, threads=1, seconds=0.1)[1]  # to warm up
        turns = Turns(workers, lab.options.budget / 30, result, minimum=2)
        for _ in range(lab.samples(ROUNDS)):
            for tool in turns:
                rate, counts = _turn(
                    workers[tool], requests, threads, TURN_S * min(lab.options.scale**0.5, 3)
                )
                rates[tool].append(rate)
                sent[tool] += counts
        _compare(result, name, {tool: rates[tool] for tool in workers})
    for tool, worker in workers.items():
        result.check(tool, sent[tool], worker.recorded() | {"answered with 200": sent[tool]["answered"]})


def _turn(worker, requests, threads, seconds):
    """Good answers a second, counting the time that it takes to store them."""
    with ExitStack() as stack, ThreadPoolExecutor(threads) as pool:
        # One at a time, because `runserver` has a backlog of ten connections.
        clients = [stack.enter_context(Client(worker.port, pause_s=0.002)) for _ in range(threads)]
        started = time.monotonic()
        statuses = sum(
            pool.map(lambda client: _load(client, requests, started + seconds), clients), Counter()
        )
        worker.ask("site.flush")
        elapsed = time.monotonic() - started
    total = statuses.total()
    return statuses[200] / elapsed, Counter(
        {"requests": total, "answered with 200": total, "answered": statuses[200]}
    )


def _load(client, requests, deadline):
    statuses = Counter()
    for target, body in itertools.cycle(requests):
        try:
            response = client.begin(target, body)
            response.read()
            statuses[response.status] += 1
        except (OSError, http.client.HTTPException):
            client.close()
            statuses["broken"] += 1
        if time.monotonic() > deadline:
            break
    return statuses


def _compare(result, name, rates):
    measure = f"{name}, of bare"
    for tool, own in rates.items():
        result.add(tool, name, "a second", own)
        result.add(
            tool, measure, "%", [100 * rate / bare for rate, bare in zip(own, rates["bare"], strict=False)]
        )
    kept = result.of(measure)
    own, _ = kept.pop("warlock"), kept.pop("bare")
    best = max(kept.values(), key=lambda figure: figure.value, default=None)
    peer = f"{best.tool} {best}" if best else ""
    result.targets.append(Target(measure, str(own), f"keep {GOAL} %", own.value >= GOAL, peer))
