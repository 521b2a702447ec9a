"""Warlock's JSON API, read the same way in this process and over HTTP."""

from urllib.parse import quote

DEFAULT_PATH = "/__warlock"


class Api:
    def fetch(self, path, /, **params):
        """Return the response to a GET of `path`, which is under the mount point."""
        raise NotImplementedError

    def get(self, path, /, **params):
        """Return the JSON at `path`, such as `get("/api/ai", status="failed")`."""
        response = self.fetch(path, **params)
        assert response.status_code == 200, f"{path}: {response.status_code} {response.content[:2000]!r}"
        return response.json()

    def runs(self, **filters):
        answer = self.get("/api/ai", **filters)
        assert answer["available"], answer["message"]
        return answer["runs"]

    def run(self, trace_id):
        return self.get(f"/api/ai/runs/{quote(trace_id, safe='')}")

    def only_run(self, **filters):
        """Return the span tree of the one run that there must be."""
        [run] = self.runs(**filters)
        return self.run(run["traceId"])

    def requests(self, **filters):
        return self.get("/api/requests", **filters)["requests"]

    def request(self, request_id):
        return self.get(f"/api/requests/{request_id}")


def spans(run, type=None):
    """Return a run's spans, parents first, or only those of one type."""
    return [span for span in _walk(run["root"]) if type in (None, span["type"])]


def _walk(span):
    yield span
    for child in span["children"]:
        yield from _walk(child)
