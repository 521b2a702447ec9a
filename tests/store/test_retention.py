import os

import pytest

import traces
from tests.runs.factories import call, span, trace
from traces import conf
from traces.store import folder, retention
from traces.store.connection import session
from traces.store.models.runs import Span


def record(names, **attributes):
    for name in names:
        traces.collect(trace(str(name), call(), span("tool", "tool", attributes=attributes)))
    traces.flush()


def test_the_oldest_runs_go_with_all_their_spans(warlock):
    warlock.configure(MAX_REQUESTS=3)
    record(range(10))
    assert [row["traceId"] for row in warlock.runs()] == ["9", "8", "7"]
    assert warlock.fetch("/api/ai/runs/6").status_code == 404
    with session():
        assert Span.objects.count() == 9


def test_a_long_run_keeps_its_spans_through_pruning_and_clear(warlock):
    warlock.configure(MAX_REQUESTS=2)
    with traces.run("long") as long:
        with traces.tool("early"):
            pass
        record(range(5))
        retention.clear()
    assert [(row["traceId"], row["toolCalls"]) for row in warlock.runs()] == [(long.trace_id, 1)]


def test_a_command_goes_by_the_apps_limits(warlock, monkeypatch):
    warlock.configure(MAX_REQUESTS=300)
    record(range(250))
    monkeypatch.setattr(conf, "role", "tool")
    warlock.configure(MAX_REQUESTS=200)
    record(["imported"])
    assert warlock.get("/api/ai")["aggregate"]["traces"] == 251


@pytest.mark.skipif(bool(os.environ.get("WARLOCK_TEST_DATABASE")), reason="about SQLite's files")
def test_size_on_disk_levels_off_and_shrinks_after_clear(warlock):
    sizes = []
    for lap in range(12):
        record(range(lap * 200, lap * 200 + 200), pad="x" * 2000, more="y" * 2000)
        sizes.append(folder.size_on_disk(warlock.data_dir))
    assert sizes[-1] < 1.2 * sizes[5]
    retention.clear()
    assert folder.size_on_disk(warlock.data_dir) < sizes[-1] / 10
