"""An opened call: all that it showed the model. Long histories and texts come as further fragments."""

import re
from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from devtools.records import resending
from devtools.views import params
from devtools.views.conversations import charts, differences, transcript
from devtools.views.conversations.recorded import MAX_TEXT_CHARACTERS, blocks, message_row
from devtools.views.filters import pretty_json
from devtools.views.links import href
from devtools.views.responses import render
from traces.store import requests, runs
from traces.store.log import calls, conversations, rows
from traces.transcript.showing import Json

NEWEST_MESSAGES = 20
EARLIER_MESSAGES = 200
MAX_SETUP_CHARACTERS = 20_000  # of one section, schema or parameter
MAX_JOINED_CHARACTERS = 90
# In indented JSON, the lines of a list or object that holds no other.
_INNERMOST = re.compile(r"(?<=[\[{])\n((?: +[^ \]}].*(?<![\[{])\n)+) *(?=[\]}])")
MAX_SIGNATURE_NAMES = 12


def load(span_id: str, max_text: int = MAX_TEXT_CHARACTERS) -> Json:
    if (call := calls.detail(span_id, max_text)) is None:
        raise Http404("This call is no longer kept.")
    return call


def exposure(request: HttpRequest) -> HttpResponse:
    return render(request, "traces/call.html", {"opened": opened(request.GET.get("call", ""))})


def opened(span_id: str) -> Json:
    """What `traces/call.html` shows."""
    call = load(span_id)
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
        "history": _history(call, is_held=False),
        "held_history": _history(call, is_held=True),
        "prompt_bar": charts.prompt_bar(call["tokens"]),
        "split_bar": charts.split_bar(call["tokens"]),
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


def _history(call: Json, *, is_held: bool, stop: int | None = None) -> Json:
    """The newest messages before `stop`, and the address of those before them."""
    messages = call.get("serverHeld", {}).get("messages", []) if is_held else call["messages"]
    count = NEWEST_MESSAGES if stop is None else EARLIER_MESSAGES
    stop = len(messages) if stop is None else min(stop, len(messages))
    start = max(stop - count, 0)
    prefix = f"call-{call['position']}-{'held' if is_held else 'message'}"
    # Changes and findings name messages by their place in the request.
    is_numbered = not is_held and bool(call["changes"] or call["findings"] or len(messages) > NEWEST_MESSAGES)
    lines = [
        message_row(messages[n], f"{prefix}-{n}", is_open=not is_held and n == len(messages) - 1)
        | {"number": is_numbered and messages[n]["index"] + 1}
        for n in range(start, stop)
    ]
    url = href("traces/-/messages", call=call["spanId"], stop=start, held=int(is_held))
    return {"rows": lines, "earlier": start, "earlier_url": url}


def earlier_messages(request: HttpRequest) -> HttpResponse:
    history = _history(
        load(request.GET.get("call", "")),
        is_held=params.flag(request, "held"),
        stop=params.integer(request, "stop", 0),
    )
    return render(request, "traces/history.html", {"history": history})


def whole_text(request: HttpRequest) -> HttpResponse:
    """All of a text that was cut: a part by its `ref`, or a `section` of a `call`."""
    if "ref" in request.GET:
        text = _part_text(request.GET["ref"])
    else:
        sections = load(request.GET.get("call", ""))["sections"]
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
