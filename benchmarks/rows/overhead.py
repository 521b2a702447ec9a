"""What a tool adds to one request or call. Long-lived workers take turns at the same short blocks of work."""

import sys
from collections import Counter, defaultdict

from benchmarks.inputs import Inputs
from benchmarks.lab import BASELINES, Turns

PEERS = {"request": ("orbit", "silk", "toolbar"), "call": ("openinference", "langfuse", "logfire", "mlflow")}
ROUNDS = 12
WARM_UP_ROUNDS = 2
SHARE_OF_BUDGET = 0.1
PROFILED_BLOCKS = 5


def json_request(lab, result):
    lines = lab.size(3)
    result.title = f"JSON request of {lines} lines, no SQL"
    compare(lab, result, "request", lambda inputs: inputs.json_request(lines), block=100, wait=10, cpu=5)


def page(lab, result):
    queries, logs = lab.size(20), lab.size(2)
    result.title = f"Page with {queries} queries, {logs} logs"
    compare(lab, result, "request", lambda inputs: inputs.page(queries, logs), block=15, wait=10, cpu=5)


def small_call(lab, result):
    characters, words = lab.size(200), lab.size(40)
    result.title = f"Small model call, {characters:,} characters"
    compare(lab, result, "call", lambda inputs: inputs.call(1, characters, words), block=50, wait=2, cpu=1)


def large_call(lab, result):
    messages, tools = lab.size(80), Inputs().tools(lab.size(14))
    result.title = f"Call with {messages} new messages of 1 KB, {len(tools)} tools"
    compare(
        lab, result, "call", lambda inputs: inputs.call(messages, 1000, tools=tools), block=10, wait=4, cpu=2
    )


def stream(lab, result):
    chunks = lab.size(500)
    result.title = f"Stream of {chunks:,} chunks"
    compare(
        lab,
        result,
        "call",
        lambda inputs: inputs.call(answer_words=chunks, stream=True),
        block=4,
        wait=4,
        cpu=2,
    )


def compare(lab, result, kind, make, *, block, wait, cpu):
    """`wait` and `cpu` are the targets: how many times less than the best peer."""
    workers = lab.workers(*BASELINES, "warlock", *PEERS[kind])
    block = max(round(block / max(lab.options.scale, 1) ** 0.5), 2)
    turns = Turns(workers, lab.options.budget * SHARE_OF_BUDGET, result, minimum=WARM_UP_ROUNDS + 3)
    inputs, samples, sent = Inputs(), defaultdict(list), defaultdict(Counter)
    for _ in range(WARM_UP_ROUNDS + lab.samples(ROUNDS)):
        items = [tuple(make(inputs)) for _ in range(block)]
        made = inputs.tally()
        for tool in turns:
            samples[tool].append(workers[tool].ask("work.measure", kind, items, lab.options.pause / 1000))
            sent[tool] += made
    result.add_differences({tool: samples[tool][WARM_UP_ROUNDS:] for tool in workers})
    result.beat("wait", wait)
    result.beat("CPU", cpu)
    for tool, worker in workers.items():
        result.check(tool, sent[tool], worker.recorded())
    for thread in ("caller", "writer") if lab.options.profile else ():
        items = [tuple(make(inputs)) for _ in range(block * PROFILED_BLOCKS)]
        profile = workers["warlock"].ask(f"profiles.of_{thread}", kind, items)
        print(f"{result.title}, {len(items)} times, on the {thread}'s thread:\n{profile}", file=sys.stderr)
