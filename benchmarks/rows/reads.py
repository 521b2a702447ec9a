"""Every page, API route and command-line read, on a full store."""

import hashlib
import shutil
import sys
import time

from benchmarks.inputs import Inputs
from benchmarks.results import Target, number, p95
from benchmarks.virtualenvs import ROOT

SAMPLES = 20
SHARE_OF_BUDGET = 1 / 200  # for each address
LIMIT_MS = 50
ROUNDS = 5  # of each conversation but the last
BLOCK = 200


def every_read(lab, result):
    total = max(lab.volume(100_000), 20)
    result.title = f"Reads, {total:,} requests and runs"
    worker = _full_store(lab, total)
    samples, seconds = lab.samples(SAMPLES), lab.options.budget * SHARE_OF_BUDGET
    clocks, routes, unreached = worker.ask("reading.pages", samples, seconds)
    clocks |= worker.ask("reading.commands", samples, seconds)
    firsts = {name: pairs.pop(0)[0] for name, pairs in clocks.items()}
    times = {name: [wait for wait, _ in pairs] for name, pairs in clocks.items()}
    slowest = sorted(times, key=lambda name: -p95(times[name]))
    for name in slowest:
        result.add(f"`{name}`", "time", "ms", times[name])
        result.add(f"`{name}`", "p95", "ms", [p95(times[name])])
        result.add(f"`{name}`", "CPU", "ms", [cpu for _, cpu in clocks[name]])
        result.add(f"`{name}`", "first view", "ms", [firsts[name]])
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
    worker = lab.workers("warlock", folder=folder)["warlock"]
    _fill(worker, total, last_rounds=min(lab.size(100), total // 2), queries=lab.size(200))
    stamp.write_text(version)
    return lab.workers("warlock", folder=folder)["warlock"]


def _fill(worker, total, last_rounds, queries):
    """Made-up records of two weeks, then real ones. The newest are a job, a long chat and a crowded request."""
    inputs, conversations = Inputs(), total // 10 // ROUNDS

    def conversation(rounds):
        return [tuple(inputs.call()) for _ in range(rounds)]

    worker.ask("work.fill", total - conversations * ROUNDS - last_rounds - 1)
    for done in range(0, conversations, BLOCK):
        worker.ask("work.chat", [conversation(ROUNDS) for _ in range(min(BLOCK, conversations - done))])
    worker.ask("site.command", "reprice", 50)
    worker.ask("work.chat", [[*conversation(last_rounds - 1), tuple(inputs.call(1, 30_000))]])
    worker.ask("site.fetch", f"/everything/?first=0&queries={queries}&logs={queries // 10}")
    worker.ask("site.flush")
