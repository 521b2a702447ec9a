"""The peak of resident memory, against the bare project's after the same work."""

from benchmarks.inputs import Inputs
from benchmarks.processes import ask_all

BLOCK = 1000
PAGE_EVERY = 100
LIMIT_MB = 50
FLAT_MB = 5


def many_requests(lab, result):
    total = lab.volume(100_000)
    result.title = f"Memory after {total:,} requests"
    workers, inputs, added = lab.workers("bare", "warlock"), Inputs(), []
    for half in (total // 2, total - total // 2):
        for done in range(0, half, BLOCK):
            numbers = range(min(BLOCK, half - done))
            requests = [inputs.json_request() if n % PAGE_EVERY else inputs.page() for n in numbers]
            ask_all(workers, "work.perform", "request", requests)
        added.append(_added_mb(workers))
    result.limit(result.add("warlock", "added", "MB", [added[1]]), under=LIMIT_MB)
    result.limit(
        result.add("warlock", "growth in the second half", "MB", [added[1] - added[0]]), under=FLAT_MB
    )
    result.check("warlock", inputs.tally(), workers["warlock"].recorded())


def long_command(lab, result):
    queries = lab.volume(200_000)
    result.title = f"Memory, {queries:,} queries in one command"
    workers = lab.workers("bare", "warlock")
    ask_all(workers, "site.command", "reprice", queries)
    result.limit(result.add("warlock", "added", "MB", [_added_mb(workers)]), under=LIMIT_MB)
    result.check("warlock", {"queries": queries}, workers["warlock"].recorded())
    result.notes.append("Every query is counted, and a record lists its first 1,000.")


def _added_mb(workers):
    ask_all(workers, "site.flush")
    peaks = ask_all(workers, "site.peak_memory_mb")
    return peaks["warlock"] - peaks["bare"]
