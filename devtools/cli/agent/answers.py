"""Requests and runs, as an agent gets them.

Without content, a field is given only if it is named here, so one that a later release records stays private.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from devtools.records import sql_text

Json = dict[str, Any]

_RECORD = (
    *("id", "kind", "method", "path", "name", "route", "view", "status", "outcome", "startedAt", "duration"),
    *("timeToHeaders", "streaming", "requestId", "clientRequestId", "queryCount", "queryDuration", "counts"),
    *("dropped", "erased", "runCount", "cost", "costPartial", "findings"),
)
_HTTP_CONTENT = ("query", "requestHeaders", "responseHeaders", "requestBody", "responseBody", "attributes")
_ENTRY = ("offset", "duration", "callSite", "function", "template")
_PANELS = {
    "logs": ("level", "logger"),
    "http": ("method", "status", "pending"),
    "cache": ("operation", "result", "backend"),
    "mails": (),
    "templates": ("name",),
}
_SPAN = (
    *("spanId", "parentSpanId", "name", "type", "status", "startedAt", "duration", "model", "provider"),
    *("usage", "cost", "costPartial", "findings"),
)
_ATTRIBUTES = (
    *("callSite", "function", "finishReason", "timeToFirstToken", "streamed", "truncated", "round", "origin"),
    *("consent", "inferred", "reported", "pending", "usagePartial", "providerCompactions"),
    *("costOmits", "costAssumes", "undispatched"),
)
_ATTEMPT = ("index", "duration", "status", "httpStatus")


def pick(source: Mapping[str, Any], names: Iterable[str]) -> Json:
    return {name: source[name] for name in names if name in source}


def request_row(record: Json) -> Json:
    """A list's row names its findings' kinds alone."""
    return _with_finding_kinds(pick(record, _RECORD))


def run_row(run: Json) -> Json:
    usage = {name: figure for name, figure in run.get("usage", {}).items() if name != "cost"}
    return _with_finding_kinds(run | {"usage": usage})


def _with_finding_kinds(row: Json) -> Json:
    return row | {"findings": sorted({str(finding.get("kind")) for finding in row["findings"]})}


def request(record: Json, content: bool) -> Json:
    answer = pick(record, _RECORD + _HTTP_CONTENT if content else _RECORD)
    if exception := record.get("exception"):
        answer["exception"] = _exception(exception, content)
    answer["runs"] = [run_row(run) for run in record["runs"]]
    answer["sqlShapes"] = _sql_shapes(record["queries"], content)
    for panel, names in _PANELS.items():
        if entries := record[panel]:
            answer[panel] = entries if content else [pick(entry, names + _ENTRY) for entry in entries]
    return answer


def _exception(exception: Json, content: bool) -> Json:
    answer = pick(exception, ("type", "relation", "message") if content else ("type", "relation"))
    frames = reversed(exception.get("frames", ()))
    places = [f"{frame['file']}:{frame['line']} in {frame['function']}" for frame in frames]
    related = [_exception(other, content) for other in exception.get("related", ())]
    return answer | {"innermostFirst": places} | ({"related": related} if related else {})


def _sql_shapes(queries: list[Json], content: bool) -> list[Json]:
    """One entry for each shape and place, the most time first. A shape has no values, even inlined ones."""
    groups: dict[int, list[Json]] = {}
    for query in queries:
        groups.setdefault(query["group"], []).append(query)
    return sorted(
        (_sql_shape(group, content) for group in groups.values()), key=lambda shape: -shape["duration"]
    )


def _sql_shape(group: list[Json], content: bool) -> Json:
    first = group[0]
    shape = {
        "sql": sql_text.read(first["sql"]).shape,
        "count": len(group),
        "duration": round(sum(query["duration"] for query in group), 3),
        **pick(first, ("alias", "callSite", "function", "template")),
        **_error(next((query for query in group if "error" in query), {}), content),
    }
    return shape | {"examples": [pick(query, ("sql", "params")) for query in group[:3]]} if content else shape


def spans(span: Mapping[str, Any], content: bool) -> Iterator[Json]:
    """A run's tree as a list, parents first."""
    attributes = span["attributes"]
    row = pick(span, _SPAN) | _error(span, content)
    row["attributes"] = attributes if content else pick(attributes, _ATTRIBUTES)
    attempts = span.get("attempts", ())
    if len(attempts) > 1 or (attempts and "error" in span):
        row["attempts"] = [pick(attempt, _ATTEMPT) | _error(attempt, content) for attempt in attempts]
    yield row
    for child in span["children"]:
        yield from spans(child, content)


def call(exposure: Json, limit: int, offset: int) -> Json:
    """With a page of messages, counted from the newest."""
    messages = exposure["messages"]
    end = max(len(messages) - offset, 0)
    return exposure | {
        "messages": [_message(message) for message in messages[max(end - limit, 0) : end]],
        "response": {name: value for name, value in exposure["response"].items() if name != "parts"},
    }


def _message(message: Json) -> Json:
    """Its `text` has the words already."""
    parts = [part for part in message["parts"] if part["kind"] != "text"]
    return message | {"parts": [pick(p, ("kind", "id")) if p["kind"] == "tool_result" else p for p in parts]}


def _error(owner: Mapping[str, Any], content: bool) -> Json:
    """An error's message may quote a prompt or a parameter."""
    if "error" not in owner:
        return {}
    return {"error": owner["error"] if content else pick(owner["error"], ("type",))}
