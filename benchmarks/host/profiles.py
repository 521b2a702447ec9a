"""Where Warlock's time goes."""

import cProfile
import io
import pstats
import time

from benchmarks.host import site, work
from traces.store.writer import writer

LINES = 45


def of_caller(kind, items):
    with cProfile.Profile(time.thread_time) as profile:
        work.perform(kind, items)
    site.flush()
    return _text(profile, "/(traces|devtools)/")


def of_writer(kind, items):
    profile = cProfile.Profile(time.thread_time)
    writer.submit(profile.enable)
    site.flush()
    work.perform(kind, items)
    site.flush()
    writer.submit(profile.disable)
    site.flush()
    return _text(profile)


def _text(profile, *restrictions):
    out = io.StringIO()
    pstats.Stats(profile, stream=out).sort_stats("cumulative").print_stats(*restrictions, LINES)
    return out.getvalue()
