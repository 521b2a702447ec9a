"""From a scripted answer to the bytes on the wire."""

import zlib
from collections.abc import Sequence
from dataclasses import fields

import brotli
import zstandard

from example.provider import anthropic_messages, openai_chat
from example.provider.answers import Answer
from example.provider.replies import Delivery, Received, Reply, raw


def render(answer: Answer, request: Received) -> Reply:
    wire_format = anthropic_messages if request.is_anthropic else openai_chat
    delivery = {option.name: getattr(answer, option.name) for option in fields(Delivery)}
    if not request.json.get("stream"):
        return raw(wire_format.body(answer, request.json), **delivery)
    chunks = list(wire_format.chunks(answer, request.json))
    if answer.error_after is not None:
        chunks = [*chunks[: answer.error_after], wire_format.error_chunk()]
    return raw(chunks, content_type="text/event-stream; charset=utf-8", **delivery)


def compress(chunks: Sequence[bytes], encoding: str) -> list[bytes]:
    """Compress so that each chunk can be read when it arrives; the trailer is one more chunk."""
    if encoding == "br":
        packer = brotli.Compressor()
        return [*(packer.process(chunk) + packer.flush() for chunk in chunks), packer.finish()]
    if encoding == "zstd":
        packer, mode = zstandard.ZstdCompressor().compressobj(), zstandard.COMPRESSOBJ_FLUSH_BLOCK
    else:
        packer, mode = zlib.compressobj(wbits={"gzip": 31, "deflate": 15}[encoding]), zlib.Z_SYNC_FLUSH
    return [*(packer.compress(chunk) + packer.flush(mode) for chunk in chunks), packer.flush()]
