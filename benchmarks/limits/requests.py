"""What a request holds and does."""

import gzip
import json

from benchmarks.limits.probe import CUT, REFUSED, WHOLE, Probes, marked

probes = Probes()

BODY = "A request's or a response's body"
MORE = " more"
TRUNCATED = '"truncated":true'


@probes.limited("Entries in a panel", past=20)
def queries(app, size):
    return marked(app.record(f"/act/queries/{size}"), '"dropped"')


@probes.limited("Entries in a panel", past=20)
def cache_keys(app, size):
    return marked(app.record(f"/act/keys/{size}"), '"dropped"')


@probes.limited("Size of a panel", past=20)
def log_bytes(app, size):
    return marked(app.record(f"/act/messages/{size}"), '"dropped"')


@probes.limited(BODY, past=400, quick=True)
def body(app, size):
    return marked(app.record("/echo", json.dumps({"note": "token " * (size // 6)}).encode()), TRUNCATED)


@probes.limited(BODY, past=400)
def nested_body(app, size):
    return marked(
        app.record("/echo", b'{"token":' + b"[" * (size // 2) + b"]" * (size // 2) + b"}"), TRUNCATED
    )


@probes.limited(BODY, past=8000)
def compressed_body(app, size):
    piece = min(size, 2**24)
    headers = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
    return marked(app.record("/echo", gzip.compress(b"x" * piece) * (size // piece), headers), TRUNCATED)


@probes.limited(BODY, past=20)
def streamed_body(app, size):
    return marked(app.record(f"/stream/{size}"), TRUNCATED)


@probes.limited("Fields, and uploads, of a form", past=10)
def form_fields(app, size):
    field = b'--edge\r\nContent-Disposition: form-data; name="f%d"\r\n\r\nvalue\r\n'
    sent = b"".join(field % number for number in range(size)) + b"--edge--\r\n"
    return marked(
        app.record("/form", sent, {"Content-Type": "multipart/form-data; boundary=edge"}), TRUNCATED
    )


@probes.limited("A header, or the query string", past=8, quick=True)
def header(app, size):
    return marked(app.record("/echo", None, {"X-Note": "x" * size}), MORE)


@probes.limited("A header, or the query string", past=8)
def query_string(app, size):
    return marked(app.record(f"/echo?{'a=b&' * (size // 4)}"), MORE)


@probes.limited("A client's request id", past=100, quick=True)
def client_id(app, size):
    record = json.loads(app.record("/echo", None, {"X-Request-ID": "x" * size}))
    return marked(record["clientRequestId"], "…")


@probes.limited("An SQL statement", past=200)
def statement(app, size):
    return marked(app.record(f"/act/statement/{size}"), '"sqlTruncated"')


@probes.limited("Parameters of a statement", past=30)
def parameters(app, size):
    return marked(app.record(f"/act/parameters/{size}"), '"droppedParams"')


@probes.limited("Sets of an `executemany`", past=2000, quick=True)
def parameter_sets(app, size):
    insert = json.loads(app.record(f"/act/sets/{size}"))["queries"][-1]
    return CUT if len(insert["params"]) < insert["paramSets"] == size else WHOLE


@probes.limited("A parameter, form field, path, URL or exception's message", past=10_000, quick=True)
def parameter(app, size):
    return marked(app.record(f"/act/parameter/{size}"), MORE)


@probes.limited("A log message", past=2000, quick=True)
def log_message(app, size):
    return marked(app.record(f"/act/message/{size}"), MORE)


@probes.limited("Values in a log call's `extra`", past=10_000, quick=True)
def log_extra(app, size):
    return marked(app.record(f"/act/extra/{size}"), MORE)


@probes.limited("A mail's text, and its HTML", past=8)
def mail_text(app, size):
    return marked(app.record(f"/act/mail/{size}"), MORE)


@probes.limited("Addresses in a mail's field, and its attachments", past=5, quick=True)
def mail_addresses(app, size):
    return marked(app.record(f"/act/addresses/{size}"), MORE)


@probes.limited("Addresses in a mail's field, and its attachments", past=5, quick=True)
def mail_attachments(app, size):
    return marked(app.record(f"/act/attachments/{size}"), '"droppedAttachments"')


@probes.limited("Frames of a traceback", past=100)
def frames(app, size):
    return marked(app.record(f"/act/frames/{size}"), '"droppedFrames"')


@probes.limited("Causes and members of an exception", past=1000, quick=True)
def causes(app, size):
    return marked(app.record(f"/act/causes/{size}"), '"moreRelated"')


@probes.limited("Findings of one kind in a record", past=20, quick=True)
def findings(app, size):
    return marked(app.record(f"/act/duplicates/{size}"), '"more":')


@probes.limited("Runs on a record's waterfall", past=1.5)
def runs(app, size):
    app.send("/__warlock/api/settings", b'{"maxRequests": 1000}')
    id = app.send(f"/act/runs/{size}").request_id
    return marked(app.read(f"requests/{id}"), f" of {size:,} AI runs")


def _status(answer, refusal):
    return {200: WHOLE, refusal: REFUSED}.get(answer.status, str(answer.status))


@probes.limited("A query parameter", past=30, quick=True)
def query_parameter(app, size):
    return _status(app.send(f"/__warlock/api/ai?model={'x' * size}"), 400)


@probes.limited("`limit` and `offset`", past=10**20, quick=True)
def window(app, size):
    return _status(app.send(f"/__warlock/api/requests?limit={size}&offset={size}"), 400)


@probes.limited("A search", past=100, quick=True)
def search(app, size):
    return _status(app.send(f"/__warlock/api/search?q={'x' * size}"), 400)


@probes.limited("A change of settings", past=100, quick=True)
def settings_body(app, size):
    return _status(app.send("/__warlock/api/settings", b"{}".ljust(size)), 413)


@probes.limited("A count in the settings", past=10**20)
def settings_count(app, size):
    return _status(app.send("/__warlock/api/settings", b'{"maxTraces": %d}' % size), 400)
