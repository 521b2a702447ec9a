"""Bodies as providers frame them, and short ways to read them."""

import base64
import gzip
import json
import struct
import zlib
from itertools import pairwise

import brotli
import zstandard

from traces.formats import reading

COMPRESSORS = {
    "identity": lambda data: data,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def encoded(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def sse(*events, newline=b"\n"):
    return b"".join(b"data: " + encoded(event) + newline * 2 for event in events)


def named_sse(*events):
    return b"".join(b"event: " + event["type"].encode() + b"\n" + sse(event) for event in events)


def ndjson(*events):
    return b"".join(encoded(event) + b"\n" for event in events)


def aws_frame(kind, payload, header=":event-type"):
    headers = b"".join(
        bytes([len(name)]) + name.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
        for name, value in {header: kind, ":content-type": "application/json"}.items()
    )
    prelude = struct.pack(">II", 16 + len(headers) + len(encoded(payload)), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + encoded(payload)
    return frame + struct.pack(">I", zlib.crc32(frame))


def invoke_frames(*events):
    return b"".join(aws_frame("chunk", {"bytes": base64.b64encode(encoded(e)).decode()}) for e in events)


def split_at(data, cuts):
    edges = [0, *sorted(cuts), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def answer_of(format, body, content_type="application/json", status=200):
    return reading.read_answer(format, status, content_type, encoded(body))


def prompt_of(format, body, url="http://127.0.0.1/"):
    return reading.read_prompt(format, url, encoded(body))


def message_of(format, entry):
    return reading.read_message(format, encoded(entry))


def messages_of(format, prompt):
    return [reading.read_message(format, raw) for raw in prompt.messages]


def tools_of(format, prompt):
    return [tool for raw in prompt.tools for tool in reading.read_tools(format, raw)]


def text_of(holder, kind="text"):
    return "".join(part.text for part in holder.parts if part.kind == kind)


def calls_of(holder, kind="tool_call"):
    return [(part.id, part.name, part.arguments) for part in holder.parts if part.kind == kind]


def counts_of(answer):
    return answer.tokens.input, answer.tokens.output
