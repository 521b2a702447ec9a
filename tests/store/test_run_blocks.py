"""Totals from blocks must be those of a plain scan, whatever has happened to the runs."""

import math
import random
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise

import pytest

import traces
from tests.support.collected import START, call, collect, span
from tests.support.processes import Process
from traces.store import retention, run_blocks, run_sealing, runs, usage
from traces.store.batch import transaction
from traces.store.connection import session
from traces.store.run_writes import amend
from traces.times import from_iso

T0 = START.timestamp()
COUNTS = ("output", "total", "cachedTokens", "cacheWriteTokens")


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, warlock):
    if request.param == "postgresql":
        warlock.configure(DATABASE=request.getfixturevalue("postgres_database"))
    warlock.configure(MAX_REQUESTS=10_000)
    return warlock


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(run_blocks, "SIZES", (4, 16, 64))
    monkeypatch.setattr(run_sealing, "RUNS_PER_LOOK", 1)


def random_call(chance, at):
    tokens = {name: chance.choice([0, 7, 900]) for name in ("input", *COUNTS) if name != "total"}
    tokens = {name: count for name, count in tokens.items() if chance.random() < 0.7}
    cost = {"cost": {"input": chance.randint(0, 999) / 1e6}} if chance.random() < 0.7 else {}
    site = {"callSite": chance.choice(["a.py:1", "A.py:1", "a.py:12"])} if chance.random() < 0.8 else {}
    return call(
        model=chance.choice(["small", "large"]),
        usage=tokens and tokens | cost | {"inputIncludesCache": chance.random() < 0.5},
        status=chance.choice(["completed", "completed", "failed"]),
        attributes=site | ({"timeToFirstToken": chance.randint(0, 500)} if chance.random() < 0.5 else {}),
        at=at,
        took=chance.randint(0, 900),
    )


def collect_random(chance, number):
    at = (number if chance.random() < 0.95 else chance.randint(0, number)) * 700
    calls = [random_call(chance, at) for _ in range(chance.randint(0, 3))]
    name, status = chance.choice(["ask", "Ask", "ask\nstatus=failed"]), chance.choice(runs.STATUSES)
    root = span(name, *calls, status=status, at=at, took=chance.randint(0, 5000))
    collect(root, f"t{number}", requestId=f"r{number}", sessionId=f"s{number % 3}")


def scan():
    """Every run's row, newest first, with its calls. It is made from the spans, and from no tally."""
    ids = run_blocks.query("SELECT trace_id FROM warlock_run ORDER BY started_at DESC, seq DESC")
    return [runs.row(id_) | {"steps": runs.detail(id_)["root"]["children"]} for (id_,) in ids]


def site_of(step):
    return step["attributes"].get("callSite", "(none)")


def matches(run, where):
    steps = [step for step in run["steps"] if step["status"] == "failed" or not where.failed_call]
    return (
        (where.since or 0) <= from_iso(run["startedAt"]) < (where.until or math.inf)
        and where.status in (None, run["status"])
        and where.name in (None, run["name"])
        and where.route in (None, run.get("route", "(none)"))
        and where.session_id in (None, run["sessionId"])
        and where.model in (None, *(step["model"] for step in steps))
        and where.call_site in (None, *map(site_of, steps))
        and (bool(steps) or not where.failed_call)
    )


def assert_sums(found, items):
    usages = [item["usage"] for item in items if len(item.get("usage", ())) > 1]
    includes = any(one["inputIncludesCache"] for one in usages) or not usages
    expected = {name: [one[name] for one in usages if name in one] for name in ("input", *COUNTS)}
    for one in usages if includes else ():
        if not one["inputIncludesCache"]:
            expected["input"] += [one[name] for name in ("cachedTokens", "cacheWriteTokens") if name in one]
    counts = {name: sum(values) for name, values in expected.items() if values}
    assert found["usage"] | {"cost": 0} == counts | {"inputIncludesCache": includes, "cost": 0}
    costs = [item["cost"] for item in items if "cost" in item]
    assert found.get("cost") == (pytest.approx(sum(costs), rel=1e-12) if costs else None)
    assert found["costPartial"] == any(item.get("costPartial") for item in items)
    for status in ("failed", "cancelled", "incomplete"):
        assert found[status] == sum(item["status"] == status for item in items)


def assert_spread(found, values):
    if not values:
        assert found is None
        return
    expected = [sorted(values)[math.ceil(len(values) * share / 100) - 1] for share in (50, 95)]
    assert found["count"] == len(values)
    assert [found["p50"], found["p95"]] == pytest.approx(expected, rel=found["relativeError"] * 1.001)


def assert_figures(found, items, steps):
    assert_sums(found, items)
    assert found["calls"] == len(steps)
    assert_spread(found.get("latency"), [item["duration"] for item in items])
    waits = [step["attributes"].get("timeToFirstToken") for step in steps]
    assert_spread(found.get("timeToFirstToken"), [wait for wait in waits if wait is not None])
    cached = [step["usage"]["cachedTokens"] for step in steps if "cachedTokens" in step.get("usage", ())]
    assert found.get("cacheHitRate") == (sum(map(bool, cached)) / len(cached) if cached else None)


def assert_run_figures(found, rows):
    assert found["runs"] == len(rows)
    assert_figures(found, rows, [step for run in rows for step in run["steps"]])


def check_pages(chance, every):
    choices = {
        "status": runs.STATUSES,
        "name": ["ask", "Ask", "none such"],
        "model": ["small", "large"],
        "route": ["/late/", "(none)"],
        "call_site": ["a.py:1", "(none)"],
        "failed_call": [True],
        "session_id": ["s1"],
        "since": [T0 + chance.random() * 100, T0 + 70],
        "until": [T0 + 50 + chance.random() * 200, T0 + 140],
    }
    for count in [0, *[1, 2, 3] * 5]:
        where = runs.RunFilter(**{k: chance.choice(choices[k]) for k in chance.sample(list(choices), count)})
        expected = [run for run in every if matches(run, where)]
        rows, totals = runs.page(where, 10, 3)
        assert [row["traceId"] for row in rows] == [run["traceId"] for run in expected[3:13]], where
        assert totals["traces"] == len(expected), where
        assert totals["totalDuration"] == pytest.approx(sum(run["duration"] for run in expected))
        assert_sums(totals, expected)


def check_report(every, edges):
    with session():
        found = usage.report(edges, 100, 0)
    for interval, (since, until) in zip(found["intervals"], pairwise(edges), strict=True):
        assert_run_figures(interval, [run for run in every if since <= from_iso(run["startedAt"]) < until])
    inside = [run for run in every if edges[0] <= from_iso(run["startedAt"]) < edges[-1]]
    assert_run_figures(found["total"], inside)
    groups = defaultdict(lambda: defaultdict(list))
    for run in inside:
        groups["names"][run["name"]].append(run)
        groups["routes"][run.get("route", "(none)")].append(run)
        for step in run["steps"]:
            groups["models"][f"openai/{step['model']}"].append(step)
            groups["callSites"][site_of(step)].append(step)
    for name in usage.BREAKDOWNS:
        assert {group["key"] for group in found[name]} == set(groups[name])
        for group in found[name]:
            items = groups[name][group["key"]]
            assert group["runs"] == len({item["traceId"] for item in items})
            (
                assert_run_figures(group, items)
                if name in ("names", "routes")
                else assert_figures(group, items, items)
            )


def blocks():
    return run_blocks.query("SELECT COUNT(*) FROM warlock_run_block")[0][0]


def test_totals_equal_a_scan_through_replacement_pruning_and_clear(store, small_blocks):
    chance, written = random.Random(1), 0
    for action in ("add", "replace", "amend", "prune", "add", "clear", "add"):
        if action == "add":
            for written in range(written + 1, written + chance.randint(90, 140)):  # noqa: B020
                collect_random(chance, written)
        for number in chance.sample(range(1, written), 12):
            if action == "replace":
                collect_random(chance, number)
            elif action == "amend":
                with transaction() as batch:
                    amend(batch, "request_id", f"r{number}", route="/late/")
        if action == "prune":
            retention.override_limits(max_requests=chance.randint(70, 85))
        elif action == "clear":
            retention.clear()
        traces.flush()
        every = scan()
        assert (blocks() > 10) == bool(every) == (action != "clear")
        check_pages(chance, every)
        check_report(every, [T0 + 60 * step for step in range(-1, 9)])
        check_report(every, [T0 + 20.5, *(T0 + 15 * step for step in range(2, 14)), T0 + 203.3])


def test_sealed_runs_are_not_read_again(warlock, small_blocks, monkeypatch):
    for number in range(150):
        collect(span("run", call(), at=number))
    traces.flush()
    read, rows_in = [], run_blocks.rows_in
    monkeypatch.setattr(run_blocks, "rows_in", lambda place: read.extend(rows := rows_in(place)) or rows)
    assert runs.aggregate(runs.RunFilter(model="gpt-4o-mini"))["traces"] == 150
    assert len(read) < 4


def test_a_run_that_is_replaced_during_a_read_counts_once(store, small_blocks, monkeypatch):
    for number in range(40):
        collect(span("run"), f"t{number}")
    traces.flush()
    add_blocks = run_blocks.add_blocks

    def after_a_replacement(*arguments):
        if threading.current_thread() is threading.main_thread():
            collect(span("run"), "t5")
            traces.flush()
        add_blocks(*arguments)

    monkeypatch.setattr(run_blocks, "add_blocks", after_a_replacement)
    assert runs.aggregate(runs.RunFilter())["traces"] == 40


WRITE_AND_REPLACE = """
import django; django.setup()
import random, sys, traces
from tests.store.test_run_blocks import collect_random
chance, first = random.Random(sys.argv[1]), int(sys.argv[1])
for number in range(first, 750, 3):
    is_new = chance.random() < 0.9 or number > 500  # enough new ones to pass the limit
    collect_random(chance, number if is_new else chance.randint(0, number))
    if number % 20 == 0: traces.flush()
"""


def test_totals_equal_a_scan_after_several_processes_have_written(store):
    store.configure(MAX_REQUESTS=640)
    with ExitStack() as stack:
        writers = [
            stack.enter_context(Process(sys.executable, "-c", WRITE_AND_REPLACE, first, warlock=store.keys))
            for first in range(3)
        ]
        assert [(writer.popen.wait(90), writer.output) for writer in writers] == [(0, "")] * 3
    collect_random(
        random.Random(0), 750
    )  # A process's first run makes any block that the others left unmade.
    traces.flush()
    every = scan()
    assert len(every) == 640
    assert blocks()
    check_pages(random.Random(0), every)
