"""Every page, API route and command-line read, on a full store."""

import hashlib
import shutil
import sys
import time

from benchmarks.inputs import Inputs
from benchmarks.results import Target, number, p95
from benchmarks.virtualenvs import ROOT

SAMPLES = 20
SECONDS_EACH = 0.4
LIMIT_MS = 50
ROUNDS = 5  # of each conversation but the last
BLOCK = 1000


def every_read(lab, result):
    total = max(lab.volume(100_000), 20)
    result.title = f"Reads, {total:,} requests and runs"
    worker = _full_store(lab, total)
    samples = lab.samples(SAMPLES)
    times, routes, unreached = worker.ask("reading.pages", samples, SECONDS_EACH)
    times |= worker.ask("reading.commands", samples, SECONDS_EACH)
    slowest = sorted(times, key=lambda name: -p95(times[name]))
    for name in slowest:
        result.add(f"`{name}`", "time", "ms", times[name])
        result.add(f"`{name}`", "p95", "ms", [p95(times[name])])
    slow = sum(p95(values) >= LIMIT_MS for values in times.values())
    figure = f"{number(p95(times[slowest[0]]))} ms; {len(times) - slow} of {len(times)} under"
    result.targets.append(Target("slowest p95", figure, f"under {LIMIT_MS} ms", not slow))
    sent = {"requests": total, "runs": total, "routes": routes}
    result.check("warlock", sent, worker.ask("reading.totals") | {"routes": routes - len(unreached)})
    result.notes += [
        f"Nothing reached `{route}`. Add an address to benchmarks/host/reading.py." for route in unreached
    ]


def _full_store(lab, total):
    """Filling takes minutes, so a store is kept for the day, or until the schema changes."""
    schema = b"".join(file.read_bytes() for file in sorted(ROOT.glob("traces/store/migrations/*.py")))
    version = f"{time.strftime('%F')} {hashlib.sha256(schema).hexdigest()}"
    folder = lab.options.home / f"store-of-{total}"
    stamp = folder / "filled.txt"
    if stamp.exists() and stamp.read_text() == version:
        return lab.workers("warlock", folder=folder)["warlock"]
    print(f"Filling {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    pair = [lab.workers("warlock", folder=folder)["warlock"] for _ in range(2)]
    _fill(pair, total, last_rounds=min(lab.size(100), total // 2))
    stamp.write_text(version)
    return lab.workers("warlock", folder=folder)["warlock"]


def _fill(pair, total, last_rounds):
    """Records go in as an app's would. The newest are a job, a long conversation and a crowded request."""
    inputs, busy = Inputs(), []

    def conversation(rounds):
        return [tuple(inputs.call()) for _ in range(rounds)]

    plain = total - last_rounds - 1
    for turn, done in enumerate(range(0, plain, BLOCK)):
        count = min(BLOCK, plain - done)
        block = [conversation(min(ROUNDS, count - n)) for n in range(0, count, ROUNDS)]
        if len(busy) == len(pair):
            busy.pop(0).answer()
        busy.append(pair[turn % len(pair)])
        busy[-1].tell("work.chat", block)
    for worker in busy:
        worker.answer()
    pair[0].ask("site.command", "reprice", 50)
    pair[0].ask("work.chat", [[*conversation(last_rounds - 1), tuple(inputs.call(1, 30_000))]])
    pair[0].ask("site.fetch", "/everything/?first=0&queries=200&logs=20")
    pair[0].ask("site.flush")
