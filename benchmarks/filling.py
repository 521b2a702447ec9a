"""Fills a store with made-up runs and requests: python -m benchmarks.filling FOLDER RUNS [REQUESTS]

`fill` writes to an empty store, so Django must be set up first, with a high enough MAX_REQUESTS.
"""

import itertools
import math
import random
import sys
import time
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from benchmarks import copying
from benchmarks.copying import DAY_S
from devtools.cli import stores
from traces.formats.neutral import Error, Tokens
from traces.runs.prices import Cost
from traces.runs.records import SpanRecord
from traces.runs.usage import Usage, usage_of

MAX_WRITTEN = 100_000
PER_TRANSACTION = 500


class Model(NamedTuple):
    provider: str
    name: str
    dollars_in: str | None  # per million tokens; output costs five times as much
    seconds: float


class Feature(NamedTuple):
    name: str
    route: str | None
    site: str
    models: tuple[Model, ...]
    rounds: int
    weight: float


MINI = Model("openai", "gpt-4o-mini", "0.15", 0.7)
GPT = Model("openai", "gpt-4o", "2.5", 1.6)
SONNET = Model("anthropic", "claude-sonnet-4-5", "3", 2.4)
HAIKU = Model("anthropic", "claude-haiku-4-5", "1", 0.9)
LOCAL = Model("ollama", "llama3.2", None, 3.5)
FEATURES = [
    Feature("Support agent", "chat/<int:ticket>/", "desk/assistant.py", (SONNET, HAIKU), 4, 30),
    Feature("Suggest a reply", "tickets/<int:pk>/reply/", "desk/replies.py", (GPT,), 1, 20),
    Feature("Triage", None, "desk/triage.py", (MINI,), 1, 25),
    Feature("Summarise thread", "tickets/<int:pk>/summary/", "desk/summaries.py", (MINI, GPT), 2, 10),
    Feature("Search the handbook", "search/", "handbook/answers.py", (HAIKU,), 2, 10),
    Feature("Translate", "api/translate/", "i18n/machine.py", (LOCAL, MINI), 1, 4),
    *(
        Feature(f"Report {n}", f"reports/{n}/", f"reports/report_{n}.py", (GPT, MINI), 2, 0.3)
        for n in range(14)
    ),
    Feature("Yearly audit", "audit/", "reports/audit.py", (SONNET,), 1, 0.02),
]


def fill(runs: int, requests: int = 0, *, days: int = 14, seed: int = 0) -> None:
    """Add records that started over the last `days`, oldest first. The same seed gives the same ids.

    Past `MAX_WRITTEN`, only the first day is written, and the others are copies of it.
    """
    now = time.time()
    if runs <= MAX_WRITTEN:
        return _write(runs, requests, now, days * DAY_S, seed)
    _write(runs // days, requests // days, now - (days - 1) * DAY_S, DAY_S, seed)
    copying.repeat(seed, days - 1)
    return _write(runs % days, requests % days, now, 1, seed + 1)


def _write(runs: int, requests: int, until: float, over_s: float, seed: int) -> None:
    """Run n is `run-<seed>-<n>`, and belongs to the request `request-<seed>-<n>` if it has a route."""
    from traces.store.batch import transaction
    from traces.store.run_writes import Runs

    chance, count = random.Random(seed), max(runs, requests)
    starts = enumerate(_start_times(chance, count, until, over_s))
    weights = list(itertools.accumulate(feature.weight for feature in FEATURES))
    while part := list(itertools.islice(starts, PER_TRANSACTION)):
        with transaction() as batch:
            for number, at in part:
                [feature] = chance.choices(FEATURES, cum_weights=weights)
                spans = _run(chance, feature, f"{seed}-{number}", at) if number < runs else []
                for span in spans:
                    batch.collector(Runs).add(span, starts=span.is_root)
                if number < requests:
                    seconds = (spans[0].ended_at - at if spans else 0) + chance.lognormvariate(-4, 0.8)
                    _request(chance, feature, f"request-{seed}-{number}", at, seconds)(batch)


def _start_times(chance: random.Random, count: int, until: float, over_s: float) -> Iterator[float]:
    """Busier by day than by night."""
    times = []
    while len(times) < count:
        at = until - chance.random() * over_s
        if chance.random() < 0.6 - 0.4 * math.cos(2 * math.pi * (at / DAY_S - 0.1)):
            times.append(at)
    return iter(sorted(times))


def _run(chance: random.Random, feature: Feature, key: str, at: float) -> list[SpanRecord]:
    request_id = f"request-{key}" if feature.route else None
    owners = {"request_id": request_id, "record_id": request_id, "route": feature.route}
    owners["session_id"] = f"session-{key[:-1]}" if feature.rounds > 2 else None
    root = SpanRecord(
        f"run-{key}", f"root-{key}", feature.name, "agent", "completed", at, at, is_root=True, **owners
    )
    spans = [root]
    for number in range(chance.randint(1, feature.rounds)):
        call = _call(chance, feature, root, number, owners)
        spans.append(call)
        root.ended_at, root.status, root.error = call.ended_at, call.status, call.error
        if call.status != "completed":
            break
    return spans


def _call(chance: random.Random, feature: Feature, root: SpanRecord, number: int, owners: dict) -> SpanRecord:
    model = chance.choice(feature.models)
    seconds = model.seconds * chance.lognormvariate(0, 0.45)
    [status] = chance.choices(["completed", "failed", "incomplete", "cancelled"], [96, 2, 1.5, 0.5])
    call = SpanRecord(
        *(root.trace_id, f"{root.span_id}-{number}", f"Round {number + 1}", "model", status),
        *(root.ended_at, root.ended_at + seconds),
        parent_id=root.span_id,
        provider=model.provider,
        model=model.name,
        attributes={"callSite": f"/srv/app/{feature.site}:{40 + 12 * feature.models.index(model)}"},
        **owners,
    )
    if status == "failed":
        call.error = Error("RateLimitError", "Too many requests")
        return call
    call.usage = _usage(chance, model)
    if feature.route:
        call.attributes["timeToFirstToken"] = round(seconds * chance.uniform(150, 400), 3)
    return call


def _usage(chance: random.Random, model: Model) -> Usage:
    fresh, output = chance.randint(200, 3000), chance.randint(20, 600)
    if model.dollars_in is None:
        return usage_of(Tokens(input_includes_cache=True, input=fresh, output=output), None)
    includes = model.provider == "openai"
    cached = chance.choice([0, 1024, 4096])
    written = None if includes else 0 if cached else 1024
    rate = Decimal(model.dollars_in) / 1_000_000
    cost = Cost(
        fresh * rate, output * rate * 5, cached * rate / 10, None if includes else written * rate * 5 / 4
    )
    counts = {"output": output, "cached_tokens": cached, "cache_write_tokens": written}
    return usage_of(Tokens(input_includes_cache=includes, input=fresh + cached * includes, **counts), cost)


def _request(chance: random.Random, feature: Feature, request_id: str, at: float, seconds: float):
    from django.http import HttpRequest, JsonResponse

    from devtools.copies.sql import Query
    from devtools.records.prepare import prepare_record
    from devtools.timeline import HTTP, Timeline
    from devtools.watchers import http

    route, number = feature.route or "tickets/", chance.randint(1, 999)
    request = HttpRequest()
    request.method, request.META = "POST", {"HTTP_HOST": "localhost", "REMOTE_ADDR": "127.0.0.1"}
    path = "/" + route.replace("<int:ticket>", str(number)).replace("<int:pk>", str(number))
    recording = Timeline(HTTP, path)
    recording.record_id = recording.request_id = request_id
    recording.started_at, recording.ended_at = at, at + seconds
    http.note_request(recording, request)
    [status] = chance.choices([200, 302, 404, 500], [92, 4, 3, 1])
    http.note_response(recording, request, JsonResponse({"id": number}, status=status))
    recording.http.route, recording.http.responded_at = route, at + seconds
    for index in range(chance.randint(0, 4)):
        query = Query(f"SELECT * FROM table_{index} WHERE id = %s", "default")
        query.params = query.copy([number])
        recording.admits("queries")
        recording.add("queries", at + index * 0.0004, 0.0003, query)
        recording.query_seconds += 0.0003
    return prepare_record(recording, "add")


def main(folder: str, runs: str, requests: str = "0") -> None:
    stores.configure("tool", Path(folder), None, INSTALLED_APPS=["traces", "devtools"])
    from traces.store import retention

    retention.override_limits(max_requests=max(int(runs), int(requests), 1))
    fill(int(runs), int(requests))


if __name__ == "__main__":
    main(*sys.argv[1:])
