"""Measures Warlock beside its peers, and prints the figures as Markdown."""

import argparse
import dataclasses
import json
import os
import platform
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from benchmarks import report
from benchmarks.lab import Lab
from benchmarks.results import Result
from benchmarks.rows import ROWS, UNTIMED
from benchmarks.virtualenvs import PEERS, ROOT


def names_from(known):
    def parse(text):
        names = [name.strip().lower() for name in text.split(",") if name.strip()]
        if not names or set(names) - set(known):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
        return names

    return parse


def positive(text):
    if not 0 < float(text) <= 10**4:
        raise argparse.ArgumentTypeError("give a number above 0, up to 10,000")
    return float(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, home = parser.add_argument, os.environ.get("WARLOCK_BENCH_HOME") or ROOT / ".venv-bench"
    add("--only", type=names_from(ROWS), default=list(ROWS), metavar="ROWS", help=", ".join(ROWS))
    add(
        "--tools",
        type=names_from(["warlock", *PEERS]),
        default=list(PEERS),
        help=", ".join(["warlock", *PEERS]),
    )
    add("--scale", type=positive, default=1, help="multiply the size of the work")
    add("--quick", action="store_true", help="take a third of the samples, and a tenth of each long job")
    add("--budget", type=positive, default=60, metavar="SECONDS", help="for a peer in a long job (60)")
    add(
        "--pause",
        type=positive,
        default=0,
        metavar="MS",
        help="between requests or calls, in the first five rows",
    )
    add("--json", type=Path, metavar="FILE", help="write the results there too")
    add("--profile", action="store_true", help="print profiles of Warlock's threads, in the first five rows")
    add("--home", type=lambda text: Path(text).expanduser().resolve(), default=str(home), metavar="FOLDER",
        help="for virtualenvs and stores (.venv-bench, or $WARLOCK_BENCH_HOME)")  # fmt: skip
    add("--here", action="store_true", help="install nothing: run Warlock alone, in this interpreter")
    options = parser.parse_args()
    if options.here:
        options.tools = []
    return options


def run_row(lab, name):
    result, started = Result(name), time.monotonic()
    try:
        with lab.row:
            ROWS[name](lab, result)
    except Exception:  # The other rows are still worth having.
        result.error = traceback.format_exc()
    print(
        f"{name}: {'done' if result.is_sound else 'FAILED'} in {time.monotonic() - started:.0f} s",
        file=sys.stderr,
    )
    return result


def run_rows(options):
    """The timed rows have the machine to themselves. The others then run side by side."""

    def run_in_turn(names):
        with Lab(options) as lab:
            return {name: run_row(lab, name) for name in names if name in options.only}

    results = run_in_turn(name for name in ROWS if name not in UNTIMED)
    with ThreadPoolExecutor(len(UNTIMED)) as pool:
        for found in pool.map(run_in_turn, ([name] for name in UNTIMED)):
            results |= found
    return {name: results[name] for name in ROWS if name in results}


def main():
    options, load = parse_options(), os.getloadavg()[0]
    about = (
        f"{os.cpu_count()} cores ({platform.machine()}, load {load:.1f} at the start), "
        f"Python {platform.python_version()}, Django {version('django')}, openai {version('openai')}. "
        f"Scale {options.scale:g}{', quick' if options.quick else ''}, pause {options.pause:g} ms."
    )
    if load > os.cpu_count():
        about += " **The machine was busy, so waits and rates are not to be trusted.**"
    results = run_rows(options)
    print(report.markdown(about, list(results.values())))
    if options.json:
        rows = {name: dataclasses.asdict(result) for name, result in results.items()}
        options.json.write_text(json.dumps({"about": about, "rows": rows}, indent=2) + "\n")
    return 0 if all(result.is_sound for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
