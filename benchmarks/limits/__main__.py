"""Tries each limit under a cap on memory and CPU time, and prints the figures as Markdown."""

import argparse
import sys

from benchmarks.limits import PROBES
from benchmarks.limits.app import App
from benchmarks.results import number


def alone(probe, size):
    with App() as app:
        return app.attempt(probe.send, size)


def cell(trial):
    return f"{trial.size:,}: {trial.outcome}, {number(trial.cpu_s)} s, {trial.memory_mb:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the inputs that have one of these in their name")
    words = parser.parse_args().words or [""]
    chosen = [probe for probe in PROBES if any(word in probe.name for word in words)]
    if not chosen:
        parser.error(f"choose from {', '.join(probe.name for probe in PROBES)}")
    print("| Input | A tenth | Under the limit | Past it | Result |\n|---|---|---|---|---|")
    failures = 0
    for probe in chosen:
        trials = [alone(probe, size) for size in probe.sizes()]
        faults = [*probe.wrong_outcomes(trials), *probe.wrong_costs(trials)]
        cells = [*map(cell, trials), "no limit"][:3]
        verdict = f"**{'; '.join(faults)}**" if faults else "passed"
        print(f"| {probe.name} | {' | '.join(cells)} | {verdict} |", flush=True)
        failures += bool(faults)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
