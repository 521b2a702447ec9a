"""Imports, and reading them afterwards."""

import json

from xxhash import xxh3_128_hexdigest

from benchmarks.limits.probe import CUT, REFUSED, WHOLE, Probes

probes = Probes()

EVENTS = "Events, and bodies, in an import"
UNFOLDED = "An import's transcript, or one of its calls, with each repeat of a body counted"


class Export:
    """Builds a document by docs/export-format.md."""

    def __init__(self):
        self.events, self.bodies = [], {}
        self.set_prompt("Be brief.")

    def set_prompt(self, text):
        names = {
            "envelope": {},
            "sections": [{"text": text, "origin": "unlabelled"}],
            "tools": [],
            "parameters": {},
        }
        self._setup = self.body({name: self.body(value) for name, value in names.items()})

    def body(self, value):
        text = json.dumps(value)
        self.bodies[hash := xxh3_128_hexdigest(text.encode())] = text
        return hash

    def said(self, text):
        return self.body({"role": "user", "content": text})

    def add(self, kind, trace="t", **payload):
        self.events.append({"kind": kind, "trace": trace, "at": 1.79e9, "payload": payload})

    def request(self, number, messages, added=(), **more):
        common = {"turn": 1, "round": 1, "format": "openai-chat", "setup": self._setup, "counts": [0, 0, 1]}
        self.add(
            "request",
            call=f"c{number}",
            base=f"c{number - 1}",
            messages=messages,
            added=added,
            **common | more,
        )

    def answer(self, number, parts):
        body = self.body({"status": "completed", "parts": parts})
        self.add("answer", call=f"c{number}", status="completed", body=body)

    def __bytes__(self):
        document = {"format": 1, "events": self.events, "bodies": self.bodies}
        return json.dumps(document, separators=(",", ":")).encode()


def imported(app, data):
    answer = app.send("/__warlock/api/conversations/import", bytes(data))
    if answer.status == 200:
        app.newest_conversation()
    return {200: WHOLE, 413: REFUSED}.get(answer.status, answer.text[:100])


def long_messages(size):
    export = Export()
    for number in range(size // 100_500):
        hash = export.said(f"{number:09} " * 10_000)
        export.request(number, [hash], [[0, hash]])
    return export


def _with_payload(text):
    return b'{"format":1,"events":[{"kind":"later","payload":%b}]}' % text


@probes.limited("An import", past=3)
def size(app, size):
    return imported(app, long_messages(size))


@probes.limited(EVENTS, past=3)
def events(app, size):
    export = Export()
    for number in range(size):
        export.add("turn-started", turn=number)
    return imported(app, export)


@probes.limited(EVENTS, past=3)
def bodies(app, size):
    export = Export()
    export.add("turn-started", turn=1)
    for number in range(size):
        export.body(number)
    return imported(app, export)


@probes.limited("Commas and opening brackets in an import, outside its bodies", past=8)
def values(app, size):
    return imported(app, _with_payload(b"[%b[]]" % (b"[]," * (size // 2))))


@probes.limited("Nesting in an import", past=1000, quick=True)
def nesting(app, size):
    id = json.loads(
        app.send("/__warlock/api/conversations/import", _with_payload(b"[" * size + b"]" * size)).text
    )["id"]
    app.newest_conversation()
    return CUT if '"[[' in app.read(f"api/conversations/{id}/export") else WHOLE


@probes.unlimited(30_000)
def calls(app, size):
    """Each goes on from the last, in a turn that never ends."""
    export = Export()
    for number in range(size):
        hash = export.said(str(number))
        export.add("turn-started", turn=number)
        export.request(number, [[0, number], hash], [[number, hash]], turn=number)
        export.answer(number, [{"kind": "text", "text": "Fine."}])
    return imported(app, export)


@probes.unlimited(30_000)
def model_traces(app, size):
    export = Export()
    for number in range(size):
        export.add("trace-opened", trace=f"t{number}", model=f"m{number}")
    return imported(app, export)


@probes.limited(UNFOLDED, past=20)
def repeats(app, size):
    export = Export()
    hashes = [export.said("word " * 200_000)] * (size // 10**6)
    export.request(0, hashes, list(enumerate(hashes)))
    return imported(app, export)


@probes.limited(UNFOLDED, past=10**6)
def doublings(app, size):
    """Each call sends the messages of the last one twice."""
    export = Export()
    export.request(0, [export.said("word " * 200_000)])
    for number in range(1, (size // 10**6).bit_length()):
        export.request(number, [[0, 2 ** (number - 1)]] * 2)
    return imported(app, export)
