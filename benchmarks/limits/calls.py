"""Model calls on the wire."""

import base64
import gzip
import json
import random
from itertools import chain

from benchmarks.limits.probe import CUT, WHOLE, Probes, marked

probes = Probes()

HELLO = {"role": "user", "content": "Hello"}
END = b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
INCOMPLETE = '"status":"incomplete"'
OPENING_S = 2  # of CPU time, for all the readings of a long run
MEGABYTE = 2**20


def request_of(messages=(HELLO,), **members):
    return json.dumps({"model": "gpt-4o", "messages": messages, **members}, separators=(",", ":")).encode()


def response_of(message=None, **members):
    choice = {"index": 0, "message": message or {"content": "Hi"}, "finish_reason": "stop"}
    return json.dumps({"choices": [choice], **members}).encode()


def event_of(text):
    chunk = {
        "id": "chatcmpl-C7x2mQ9",
        "object": "chat.completion.chunk",
        "created": 1790000000,
        "model": "gpt-4o",
    }
    choice = {"index": 0, "delta": {"content": text}, "logprobs": None, "finish_reason": None}
    return b"data: %b\n\n" % json.dumps(chunk | {"choices": [choice]}, separators=(",", ":")).encode()


def call(app, request=None, chunks=None, *, status=200, encoding=""):
    """The JSON text of the run and of the call."""
    app.ask("strain.call", request or request_of(), status, chunks or [response_of()], encoding)
    return app.newest_run() + app.newest_conversation()


@probes.limited("A model's response", past=4)
def response(app, size):
    start, end = response_of({"content": "@"}).split(b"@")
    return marked(call(app, None, [start, *[b"word" * 1024] * (size // 4096), end]), "NotCaptured")


@probes.limited("A model's response", past=4)
def stream_events(app, size):
    event = event_of("word ")
    return marked(call(app, None, [*[event] * (size // len(event)), END]), "NotCaptured")


@probes.limited("A model's response", past=4)
def stream_frame(app, size):
    start, end = event_of("@").split(b"@")
    return marked(call(app, None, [start, *[b"word" * 1024] * (size // 4096), end, END]), "NotCaptured")


@probes.limited("A compressed request or response", past=30)
def compressed_response(app, size):
    start, end = response_of(padding="@").split(b"@")
    pieces = [
        gzip.compress(start),
        *[gzip.compress(b"x" * MEGABYTE)] * (size // MEGABYTE),
        gzip.compress(end),
    ]
    return marked(call(app, None, pieces, encoding="gzip"), INCOMPLETE)


@probes.unlimited(2_000_000)
def response_values(app, size):
    start, end = response_of(padding=["@"]).split(b'"@"')
    return marked(call(app, None, [start, b"[]," * size, b"[]", end]), INCOMPLETE)


@probes.limited("Nesting in a message or a tool", past=400, quick=True)
def nesting(app, size):
    tool = {"type": "function", "function": {"name": "deep", "parameters": {"items": "@"}}}
    return marked(call(app, request_of(tools=[tool]).replace(b'"@"', b"[" * size + b"]" * size)), '"[[')


@probes.limited("Events of a stream that cannot be parsed", past=5000, quick=True)
def bad_events(app, size):
    return WHOLE if "Found" in call(app, None, [b"data: {\n\n" * size, event_of("Found"), END]) else CUT


@probes.limited("A token count", past=10**20, quick=True)
def token_count(app, size):
    answer = response_of(usage={"prompt_tokens": size, "completion_tokens": 1})
    return WHOLE if f'"input":{size}' in call(app, None, [answer]) else CUT


@probes.limited("A span's or a provider's error message", past=20_000, quick=True)
def error_message(app, size):
    answer = json.dumps({"error": {"message": "key= " * (size // 5)}}).encode()
    return marked(call(app, None, [answer], status=400), "…")


@probes.limited("A model's name, or a response's id", past=50_000, quick=True)
def model_name(app, size):
    return marked(call(app, request_of(model="m" * size)), "…")


@probes.unlimited(64 * MEGABYTE)
def request_text(app, size):
    return marked(call(app, request_of([{"role": "user", "content": "a key " * (size // 6)}])), INCOMPLETE)


@probes.unlimited(8 * MEGABYTE)
def system_prompt(app, size):
    for word in ("Old", "New"):
        lines = "".join(f"{word if n % 3 else 'Same'} rule number {n}.\n" for n in range(size // 24))
        shown = call(app, request_of([{"role": "system", "content": lines}, HELLO], user="ada"))
    return marked(shown, INCOMPLETE)


def _numbered(count):
    return [{"role": "user", "content": str(number)} for number in range(count)]


@probes.unlimited(300_000)
def messages(app, size):
    return WHOLE if call(app, request_of(_numbered(size))).count('"role":"user"') == size else CUT


@probes.limited("Messages in a call that repeats parts of an earlier call's list", past=1.5)
def repeated_messages(app, size):
    for history in (_numbered(101), _numbered(101)[1:] * (size // 100)):
        app.ask("strain.call", request_of(history), 200, [response_of()], "", "repeats")
    return marked(app.newest_conversation(), "restLeftOut")


def _asking(count, arguments="{}"):
    function = {"name": "look", "arguments": arguments}
    asked = [{"id": f"call_{number}", "type": "function", "function": function} for number in range(count)]
    return {"role": "assistant", "tool_calls": asked}


@probes.limited("Tool calls that await a result", past=4, quick=True)
def waiting_tools(app, size):
    return marked(call(app, None, [response_of(_asking(size))]), '"status":"unknown"')


@probes.limited("Tool arguments checked against their schema", past=20)
def checked_arguments(app, size):
    tool = {"type": "function", "function": {"name": "look", "parameters": {"required": ["city"]}}}
    answer = response_of(_asking(1, json.dumps({"note": "x" * size})))
    return WHOLE if "tool-error" in call(app, request_of(tools=[tool]), [answer]) else CUT


@probes.limited("Models in a conversation's row", past=5, quick=True)
def models(app, size):
    for number in range(size):
        app.ask("strain.call", request_of(model=f"m{number}"), 200, [response_of()], "", f"models {size}")
    return marked(app.read("api/conversations?limit=1"), "moreModels")


def _saying(app, size):
    """The row of a new conversation, whose one message has that size."""
    app.ask(
        "strain.call",
        request_of([{"role": "user", "content": "word " * (size // 5)}]),
        200,
        [response_of()],
        "",
    )
    return app.api("conversations?limit=1")["conversations"][0]


@probes.limited("A conversation's title", past=1000, quick=True)
def title(app, size):
    return marked(_saying(app, size)["title"], "…")


@probes.limited("A text in a transcript's JSON", past=100)
def transcript_text(app, size):
    return marked(app.read(f"api/conversations/{_saying(app, size)['id']}"), "cutFrom")


@probes.limited("Text compared between two calls", past=20, quick=True)
def compared_text(app, size):
    first, second = (_saying(app, size + more)["id"] for more in (0, 5))
    return marked(app.read(f"traces/-/compare?aIn={first}&bIn={second}"), "too long to compare")


@probes.limited("Inherited messages in a transcript", past=10)
def inherited_messages(app, size):
    """Two model traces share the limit."""
    for number in (0, 1):
        request = request_of(_numbered(size // 2 + number), model=f"m{number}")
        app.ask("strain.call", request, 200, [response_of()], "", "hand-over")
    [row] = app.api("conversations")["conversations"]
    return marked(app.read(f"api/conversations/{row['id']}"), "inheritedLeftOut")


@probes.limited("Edited messages listed among a call's changes", past=10, quick=True)
def edits(app, size):
    for word in ("Long", "Trimmed"):
        pairs = [
            [{"role": "user", "content": f"{word} {n}"}, {"role": "assistant", "content": str(n)}]
            for n in range(size)
        ]
        app.ask("strain.call", request_of([HELLO, *chain(*pairs)]), 200, [response_of()], "", f"edits {size}")
    listed = [
        change
        for change in json.loads(app.newest_conversation())["changes"]
        if change["kind"] == "message-edited"
    ]
    if (count := sum(change.get("count", 1) for change in listed)) != size:
        return f"{count:,} edits"
    return WHOLE if len(listed) == size else CUT


@probes.unlimited(556)
def rounds_with_an_image(app, size):
    picture = {
        "url": f"data:image/png;base64,{base64.b64encode(random.Random(0).randbytes(15 * 2**18)).decode()}"
    }
    history = [{"role": "user", "content": [{"type": "image_url", "image_url": picture}]}]
    for number in range(size):
        asked = {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": "zoom", "arguments": f"[{number}]"},
        }
        answer = {"role": "assistant", "tool_calls": [asked]}
        app.ask("strain.call", request_of(history), 200, [response_of(answer)], "")
        history += [answer, {"role": "tool", "tool_call_id": asked["id"], "content": "Blurred"}]
    app.ask("site.flush")
    before_s, _ = app.ask("strain.usage")
    shown = app.newest_run() + app.newest_conversation()
    if app.ask("strain.usage")[0] - before_s > OPENING_S:
        return "slow to open"
    return WHOLE if shown.count('"type":"model"') == size else CUT


@probes.unlimited(50_000)
def parts(app, size):
    content = [{"type": "text", "text": str(number)} for number in range(size)]
    return marked(call(app, request_of([{"role": "user", "content": content}])), INCOMPLETE)


@probes.unlimited(5000)
def tools(app, size):
    """As many tools offered, called and answered."""
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    offered = [{"type": "function", "function": {"name": f"t{n}", "parameters": schema}} for n in range(size)]
    asked = [
        {"id": f"call_{n}", "type": "function", "function": {"name": f"t{n}", "arguments": "{}"}}
        for n in range(size)
    ]
    answer = {"role": "assistant", "tool_calls": asked}
    call(app, request_of(tools=offered), [response_of(answer)])
    results = [{"role": "tool", "tool_call_id": f"call_{n}", "content": "Rain"} for n in range(size)]
    return marked(call(app, request_of([HELLO, answer, *results], tools=offered)), INCOMPLETE)
