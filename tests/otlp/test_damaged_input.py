"""Whatever is sent gets one of the protocol's answers, and leaves the dashboard working."""

import json
import random

from tests.otlp.damage import damaged_request
from tests.otlp.reports import post
from tests.support.api import spans


def check(warlock, seed):
    body, content_type = damaged_request(random.Random(seed))
    response = post(warlock, body, content_type)
    assert response.status_code in (200, 400), (seed, response.content)
    return response.status_code


def check_pages(warlock):
    for run in warlock.runs():
        json.dumps(warlock.run(run["traceId"]), allow_nan=False)
        assert warlock.fetch("/ai", run=run["traceId"]).status_code == 200
        for call in spans(warlock.run(run["traceId"]), "model"):
            assert warlock.fetch(f"/api/calls/{call['spanId']}").status_code in (200, 404)
    for conversation in warlock.get("/api/conversations", limit=15)["conversations"]:
        warlock.get(f"/api/conversations/{conversation['id']}")


def test_damaged_requests(warlock):
    warlock.configure(MAX_REQUESTS=15)
    assert {check(warlock, seed) for seed in range(150)} == {200, 400}
    check_pages(warlock)
