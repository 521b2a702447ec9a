"""An opened call: all that it showed the model. Long histories and texts come as further fragments."""

import re
from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from devtools.records import resending
from devtools.views import params
from devtools.views.conversations import charts, differences, history, transcript
from devtools.views.conversations.recorded import MAX_TEXT_CHARACTERS, blocks
from devtools.views.filters import pretty_json
from devtools.views.links import href
from devtools.views.responses import render
from traces.findings.evidence import Found
from traces.store import requests, runs
from traces.store.log import calls, conversations, rows
from traces.transcript import exposure, listed, tokens
from traces.transcript.log import Call, Log
from traces.transcript.showing import Json

MAX_MEASURED_INLINE = 60  # With more messages, the token bars load as a fragment of their own.
MAX_SETUP_CHARACTERS = 20_000  # of one section, schema or parameter
MAX_JOINED_CHARACTERS = 90
# In indented JSON, the lines of a list or object that holds no other.
_INNERMOST = re.compile(r"(?<=[\[{])\n((?: +[^ \]}].*(?<![\[{])\n)+) *(?=[\]}])")
MAX_SIGNATURE_NAMES = 12


def load(span_id: str, near: Log | None = None) -> Found:
    if (found := calls.find(span_id, near)) is None:
        raise Http404("This call is no longer kept.")
    return found


def _asked(request: HttpRequest) -> Found:
    return load(request.GET.get("call", ""))


def call_body(request: HttpRequest) -> HttpResponse:
    return render(request, "traces/call.html", {"opened": opened(*_asked(request))})


def token_bars(request: HttpRequest) -> HttpResponse:
    return render(request, "traces/tokens.html", {"bars": _bars(*_asked(request))})


def _bars(log: Log, logged: Call) -> Json:
    """The shares are by length, so this reads the whole history."""
    shown = exposure.exposure(log, logged)
    counted = tokens.of_call(shown)
    return shown | {
        "tokens": counted,
        "prompt_bar": charts.prompt_bar(counted),
        "split_bar": charts.split_bar(counted),
    }


def opened(log: Log, logged: Call) -> Json:
    """What `traces/call.html` shows."""
    call = exposure.outline(log, logged, MAX_TEXT_CHARACTERS)
    call["findings"] = calls.quoted_findings(call, (log, logged))
    sent, held = listed.sent(log, logged), listed.held(log, logged)
    sections = [_section(call, index) for index, s in enumerate(call["sections"]) if not s.get("separator")]
    return call | {
        "findings": [_linked(finding, call) for finding in transcript.findings(call)],
        "links": _links(call),
        "is_local": call["source"] == "wire"
        and "imported" not in (conversations.row(call["conversationId"]) or {}),
        "can_resend": resending.refusal(call) is None,
        "diffs": differences.with_diffs(call["changes"]),
        "thread_diffs": differences.with_diffs(call.get("threadChanges") or []),
        "sections": sections,
        "tools": [_tool(tool) for tool in call["tools"]],
        "parameters": {name: _value(value) for name, value in call["parameters"].items()},
        "history": history.newest(log, logged, sent, is_held=False),
        "held_history": history.newest(log, logged, held, is_held=True),
        "bars": len(sent) + len(held) <= MAX_MEASURED_INLINE and _bars(log, logged),
    }


def _linked(finding: Json, call: Json) -> Json:
    """The changes from the call before are on this page already. Those from any other are a link away."""
    other = finding.get("comparedWith")
    if isinstance(other, str) and other != call.get("previous") and rows.conversation_of(other):
        return finding | {"href": href("traces/-/compare", a=other, b=call["spanId"])}
    return finding


def _links(call: Json) -> Json:
    """To the records that are still kept."""
    run = runs.row(call["traceId"]) if "traceId" in call else None
    request_id, record_id = call.get("requestId", ""), (run or {}).get("recordId", "")
    kept = requests.kept(filter(None, [request_id, record_id]))
    return {
        "run": run and href("ai", run=call["traceId"]),
        "request": kept.get(request_id) == "http" and href("requests", request_id),
        "job": kept.get(record_id, "http") != "http" and href("background", record_id),
    }


def _section(call: Json, index: int) -> Json:
    section = call["sections"][index]
    text = section["text"][:MAX_SETUP_CHARACTERS]
    view: Json = section | {
        "length": len(section["text"]),
        "runs": list(_runs(text, section.get("inner", ()))),
    }
    if text != section["text"]:
        view["whole_url"] = href("traces/-/text", call=call["spanId"], section=index)
    return view


def _runs(text: str, inner: list[Json]) -> Iterator[tuple[str, Json | None]]:
    """A section's text, cut where a declared text lies inside it."""
    position = 0
    for declared in inner:
        if position <= declared["start"] < min(declared["end"], len(text)):
            yield text[position : declared["start"]], None
            yield text[declared["start"] : declared["end"]], declared
            position = declared["end"]
    yield text[position:], None


def _tool(tool: Json) -> Json:
    definition = _mapping(tool["schema"])
    for wrapper in ("function", "custom", "toolSpec"):
        definition = _mapping(definition.get(wrapper)) or definition
    description = definition.get("description")
    return tool | {
        "description": description[: MAX_TEXT_CHARACTERS // 10] if isinstance(description, str) else "",
        "signature": _signature(definition),
        "schema": _INNERMOST.sub(_on_one_line, _cut(pretty_json(tool["schema"]))),
    }


def _on_one_line(members: re.Match[str]) -> str:
    """Every schema is open, so a short list or object takes one line."""
    line = " ".join(member.strip(" ") for member in members[1].split("\n")[:-1])
    return line if len(line) <= MAX_JOINED_CHARACTERS else members[0]


def _signature(definition: Json) -> str:
    """The names of a tool's arguments, with a question mark on each optional one."""
    places = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "inputSchema")
    schema = next((_mapping(definition[place]) for place in places if place in definition), None)
    if schema is None:
        return ""
    schema = _mapping(schema.get("json")) or schema
    required = given if isinstance(given := schema.get("required"), list) else []
    names = [name if name in required else f"{name}?" for name in _mapping(schema.get("properties"))]
    return f"({', '.join(names[:MAX_SIGNATURE_NAMES] + ['…'] * (len(names) > MAX_SIGNATURE_NAMES))})"


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _value(value: Any) -> str:
    text = pretty_json(value)
    return " ".join(line.strip() for line in text.split("\n")) if len(text) < 100 else _cut(text)


def _cut(text: str) -> str:
    if len(text) <= MAX_SETUP_CHARACTERS:
        return text
    return f"{text[:MAX_SETUP_CHARACTERS]}\n… The request's JSON has all {len(text):,} characters."


def earlier_messages(request: HttpRequest) -> HttpResponse:
    found, is_held = _asked(request), params.flag(request, "held")
    places = (listed.held if is_held else listed.sent)(*found)
    shown = history.earlier(*found, places, params.integer(request, "stop", 0), is_held=is_held)
    return render(request, "traces/history.html", {"history": shown})


def whole_text(request: HttpRequest) -> HttpResponse:
    """All of a text that was cut: a part by its `ref`, or a `section` of a `call`."""
    if "ref" in request.GET:
        text = _part_text(request.GET["ref"])
    else:
        sections = exposure.shown_setup(*_asked(request))["sections"]
        text = next((s["text"] for s in sections[params.integer(request, "section", 0) :]), None)
    if text is None:
        raise Http404("This text is no longer kept.")
    return render(request, "traces/whole_text.html", {"blocks": blocks(text)})


def _part_text(ref: str) -> str | None:
    match ref.rsplit("/", 2):
        case [span_id, hash, index] if index.isdecimal() and len(index) < 10:
            found = calls.part(span_id, hash, int(index))
            return found.data.decode(errors="replace") if found else None
    return None
