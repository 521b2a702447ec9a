"""How much disk a conversation takes, when each round sends all of it again."""

from collections import Counter, defaultdict

from benchmarks.inputs import Inputs

# A step is sent with no pause, as no provider would allow, so its requests must fit in Warlock's queue.
MESSAGES_PER_STEP = 80_000
MAX_STEP = 50
MAX_PEER_BYTES = 2 * 10**9


def conversation(lab, result):
    rounds = lab.volume(800)
    result.title = f"Disk, conversation of {rounds:,} rounds"
    workers = lab.workers("warlock", "mlflow")
    inputs, sent, sizes = Inputs(), defaultdict(Counter), defaultdict(dict)
    going = dict(workers)
    size = min(max(MESSAGES_PER_STEP // (2 * rounds), 1), MAX_STEP)
    for done in range(0, rounds, size):
        step = [
            tuple(inputs.call(1, characters=400, answer_words=150)) for _ in range(min(size, rounds - done))
        ]
        made = inputs.tally()
        for tool, worker in going.items():
            worker.tell("work.converse", step, tool == "warlock")
            worker.tell("site.stored_bytes")
        for tool, worker in going.items():
            worker.answer()
            sizes[tool][done + len(step)] = worker.answer()
            sent[tool] += made
        late = "mlflow" in going and going["mlflow"].ask("site.cpu_seconds") > 2 * lab.options.budget
        if late or ("mlflow" in going and max(sizes["mlflow"].values()) > MAX_PEER_BYTES):
            del going["mlflow"]
    _compare(result, sizes, rounds, f"{2 * lab.options.budget:g} s of CPU or {MAX_PEER_BYTES / 1e9:g} GB")
    for tool, worker in workers.items():
        result.check(tool, sent[tool], worker.recorded())


def _compare(result, sizes, rounds, budget):
    common = min(max(by_round) for by_round in sizes.values())
    for tool, by_round in sizes.items():
        for reached in sorted({common, max(by_round)}):
            result.add(tool, f"after {reached:,} rounds", "MB", [by_round[reached] / 1e6])
    result.beat(f"after {common:,} rounds", 100)
    if common < rounds:
        result.notes.append(
            f"mlflow was stopped at its budget of {budget}, and is compared as far as it got."
        )
