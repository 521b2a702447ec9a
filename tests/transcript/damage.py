"""Exports changed at random, and every way of reading one that was accepted."""

import json
import re
from html import unescape
from urllib.parse import quote, urlencode

from devtools.cli.dump import listing, transcript
from tests.formats.mutation import garbled, reshaped
from traces.store.connection import session
from traces.transcript.events import KINDS
from traces.transcript.sent import hash_of

EXTREMES = (0, 1, 2, 7, 2**31, 2**40, 2**53, 2**63, 10**400, -1, -1e308, 1e308, 1e11, 5e-324, 0.5)
TEXTS = (
    "",
    " ",
    "\0",
    "\x1b[2J\n",
    "a/b?c#d%",
    "..",
    "<b>{{ x }}",
    "é" * 5000,
    "1e400",
    "NaN",
    "-0.1",
    "1e-999",
)
FINDINGS = ("cache-miss", "tool-error", "tool-loop", "truncated", "retried", "schema-changed")
CAUSES = ("schema", "invalid-json", "unknown-tool", "system-prompt", "tools", "history", "expired")
LINK = re.compile(r'(?:href|data-load)="/__warlock(/(?:traces|calls|api/parts|api/calls)[^"#]*)')
FOLLOWED_LINKS = 4


def _stretched(value, chance, share):
    """Some values become others of the same type, which pass the checks on shape."""
    if isinstance(value, dict):
        return {name: _stretched(member, chance, share) for name, member in value.items()}
    if isinstance(value, list):
        times = chance.choice((0, 2)) if chance.random() < share else 1
        return [_stretched(entry, chance, share) for entry in value * times]
    if chance.random() >= share:
        return value
    return chance.choice(TEXTS if isinstance(value, str) else EXTREMES)


def _changed(value, chance):
    plain = json.loads(json.dumps(value), parse_int=lambda digits: min(int(digits), 2**63))
    plain = json.loads(json.dumps(plain).replace("\\ud83d", ""))
    return reshaped(plain, chance) if chance.random() < 0.4 else _stretched(plain, chance, 0.12)


def _edit_event(document, chance):
    at = chance.randrange(len(document["events"]))
    event = document["events"][at]
    document["events"][at] = event | {"payload": _changed(event["payload"], chance)}


def _edit_envelope(document, chance):
    others = {"kind": [*KINDS.values(), *TEXTS], "trace": [None, *TEXTS], "at": [None, *EXTREMES]}
    name = chance.choice(list(others))
    chance.choice(document["events"])[name] = chance.choice(others[name])


def _move_event(document, chance):
    events = document["events"]
    events.insert(chance.randint(0, len(events)), dict(chance.choice(events)))
    del events[chance.randrange(len(events))]


def _add_finding(document, chance):
    values = [
        *EXTREMES,
        *TEXTS,
        None,
        [],
        {},
        *re.findall(r'"call": "(\w+)"', json.dumps(document["events"])),
    ]
    names = (
        "message",
        "toolCall",
        "count",
        "comparedWith",
        "place",
        "index",
        "limit",
        "callSite",
        "lostTokens",
    )
    finding = {name: chance.choice(values) for name in names if chance.random() < 0.7}
    finding |= {"kind": chance.choice(FINDINGS), "cause": chance.choice(CAUSES)}
    for event in document["events"]:
        if event["kind"] == "answer" and isinstance(event["payload"], dict):
            event["payload"] = event["payload"] | {"findings": [finding]}


def _rename(document, old, new):
    """In the bodies too, which then need new hashes themselves."""
    document["events"] = json.loads(json.dumps(document["events"]).replace(old, json.dumps(new)[1:-1]))
    for hash, body in list(document["bodies"].items()):
        if old in body and hash in document["bodies"]:
            replace_body(document, hash, body.replace(old, new))


def replace_body(document, hash, body):
    del document["bodies"][hash]
    document["bodies"][new := hash_of(body.encode())] = body
    if new != hash:
        _rename(document, hash, new)


def _edit_body(document, chance):
    """Under its new hash, so that it is believed."""
    hash, body = chance.choice(list(document["bodies"].items()))
    try:
        body = json.dumps(_changed(json.loads(body), chance))
    except ValueError:
        return
    replace_body(
        document,
        hash,
        garbled(body.encode(), chance).decode(errors="replace") if chance.random() < 0.1 else body,
    )


def _swap_body(document, chance):
    old, new = (chance.choice(list(document["bodies"])) for _ in range(2))
    document["events"] = json.loads(
        json.dumps(document["events"]).replace(old, chance.choice((new, "0" * 32)), 1)
    )


def _rename_call(document, chance):
    for old in re.findall(r'"call": "(\w{8,})"', json.dumps(document["events"]))[-1:]:
        _rename(document, old, chance.choice(TEXTS))


EDITS = (*[_edit_event, _edit_body] * 3, _edit_envelope, _move_event, _add_finding, _swap_body, _rename_call)


def damaged_export(exported, chance):
    document = json.loads(exported)
    for _ in range(chance.randint(1, 5)):
        chance.choice(EDITS)(document, chance)
    data = json.dumps(document).encode()
    return garbled(data, chance) if chance.random() < 0.1 else data


def _opened(warlock, path):
    response = warlock.fetch(path)
    assert response.status_code in (200, 400, 404, 409), (path[:300], response.content[:300])
    if response["Content-Type"] == "application/json":
        json.loads(response.content, parse_constant=lambda name: 1 / 0)
    return response


def read_in_every_way(warlock, id, chance):
    folded = warlock.get(f"/api/conversations/{id}")
    pages = ["/traces", f"/traces/{id}", "/search?q=o"]
    calls = [point["spanId"] for point in folded["contextGrowth"]]
    for call in chance.sample(calls, min(len(calls), 2)):
        other, quoted = chance.choice(calls), quote(call, safe="")
        pages += [f"/calls/{quoted}", f"/traces/-/compare?{urlencode({'a': other, 'b': call})}"]
        for view in ("", "/request", "/curl", "/python", f"/changes?{urlencode({'since': other})}"):
            _opened(warlock, f"/api/calls/{quoted}{view}")
    links = sorted({link for page in pages for link in LINK.findall(_opened(warlock, page).text)})
    for link in chance.sample(links, min(len(links), FOLLOWED_LINKS)):
        _opened(warlock, unescape(link))
    with session():
        dumped = "".join([*transcript.lines(id), *listing.lines(1)])
    assert not re.search(r"[\0\n]|\x1b\[2J", dumped)
