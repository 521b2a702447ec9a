"""Runs made through the Python API."""

import json

from benchmarks.limits.probe import CUT, REFUSED, WHOLE, Probes, marked

probes = Probes()


def _collected(app, **members):
    """The run's JSON text, or None if the log says that it was refused."""
    said = len(app.output())
    app.ask("strain.collect_with", members)
    app.ask("site.flush")
    return None if "traces.collect" in app.output()[said:] else app.newest_run()


def _depth(run):
    span, depth = json.loads(run)["root"], 0
    while span["children"]:
        span, depth = span["children"][0], depth + 1
    return depth


def _nested(run, size):
    return WHOLE if _depth(run) == size else CUT if "nestedDeeper" in run else "cut with no mark"


@probes.limited("Spans given to `collect`", past=50)
def collected_spans(app, size):
    return WHOLE if _collected(app, spans=size) else REFUSED


@probes.limited("An id given to `collect`", past=10_000, quick=True)
def collected_id(app, size):
    return WHOLE if _collected(app, trace_id="x" * size) else REFUSED


@probes.limited("Nesting of spans", past=40, quick=True)
def collected_nesting(app, size):
    return _nested(_collected(app, depth=size), size)


@probes.limited("Nesting of spans", past=40, quick=True)
def nesting(app, size):
    app.ask("strain.run", 0, size)
    return _nested(app.newest_run(), size)


@probes.limited("Values in a span's attributes", past=2000, quick=True)
def attribute_values(app, size):
    return marked(_collected(app, attributes={"items": [0] * size}), " more")


@probes.limited("Nesting in a span's attributes", past=10_000, quick=True)
def attribute_nesting(app, size):
    app.ask("strain.run", 0, 0, size)
    return marked(app.newest_run(), "<list>")


@probes.unlimited(50_000)
def tools(app, size):
    app.ask("strain.run", size)
    return WHOLE if app.newest_run().count('"type":"tool"') == size else CUT


@probes.limited("Findings of one kind in a run's row", past=100, quick=True)
def findings(app, size):
    _collected(app, children=[{"name": "step", "type": "tool", "status": "failed"}] * size)
    if size > 1 and f"tool error \N{MULTIPLICATION SIGN}{size}" not in app.read("ai"):
        return "miscounted"
    return marked(app.read("ai?run=collected"), "more of this kind")


@probes.limited("A run's name in the Usage tab", past=1.9)
def grouped_name(app, size):
    _collected(app, name="x" * size)
    return marked(app.read("api/usage"), "x…")
