"""Undoing `Content-Encoding` chunk by chunk, so that each decoded byte keeps the time at which it arrived."""

import zlib
from collections.abc import Callable, Iterator

MAX_DECODED_BYTES = 128 * 1024 * 1024
MAX_ENCODINGS = 4
_STEP_BYTES = 1024 * 1024

Feed = Callable[[bytes], Iterator[bytes]]  # takes input and yields output in bounded steps


def decode_chunks(chunks: list[bytes], content_encoding: str, limit: int | None = None) -> list[bytes]:
    """What each chunk adds to the decoded body. Never raises.

    Output stops at corrupt data or at `limit` bytes, `MAX_DECODED_BYTES` by default; a missing trailer
    loses nothing. An unknown encoding is left as it is, as HTTP clients leave it.
    """
    names = [name.strip() for name in content_encoding.lower().split(",")]
    for name in reversed([name for name in names if name in _DECODERS][-MAX_ENCODINGS:]):
        chunks = _decoded(chunks, _DECODERS[name], limit or MAX_DECODED_BYTES)
    return chunks


def _decoded(chunks: list[bytes], start: Callable[[bytes], Feed], limit: int) -> list[bytes]:
    head = b"".join([chunk[:2] for chunk in chunks if chunk][:2])[:2]
    pieces, corrupt_at = _pieces(chunks, start(head), limit)
    if corrupt_at is not None:
        # A decoder that fails drops the output of its last input, so that chunk goes in again in crumbs.
        chunk = chunks[corrupt_at]
        size = len(chunk) // 4096 + 1
        crumbs = [chunk[at : at + size] for at in range(0, len(chunk), size)]
        again, _ = _pieces([*chunks[:corrupt_at], *crumbs], start(head), limit)
        pieces[corrupt_at] = [piece for group in again[corrupt_at:] for piece in group]
    return [b"".join(group) for group in pieces]


def _pieces(chunks: list[bytes], feed: Feed, room: int) -> tuple[list[list[bytes]], int | None]:
    """Each chunk's output, and the index of the chunk that was corrupt."""
    pieces: list[list[bytes]] = [[] for _ in chunks]
    for index, chunk in enumerate(chunks):
        try:
            for piece in feed(chunk):
                pieces[index].append(piece[:room])
                room -= len(piece)
                if room <= 0:
                    return pieces, None
        except Exception:  # each library has its own error class, and two are imported only on demand
            return pieces, index
    return pieces, None


def _zlib(window_bits: int) -> Feed:
    decoder = zlib.decompressobj(window_bits)

    def feed(chunk: bytes) -> Iterator[bytes]:
        nonlocal decoder
        for data in _slices(chunk, 16 * 1024):  # which inflate to 16 MB at most
            while data:
                if decoder.eof:  # gzip members may follow one another
                    decoder = zlib.decompressobj(window_bits)
                yield decoder.decompress(data)
                data = decoder.unused_data

    return feed


def _gzip(head: bytes) -> Feed:
    return _zlib(zlib.MAX_WBITS | 16)


def _deflate(head: bytes) -> Feed:
    """Servers send it both with and without zlib's header."""
    has_header = len(head) == 2 and head[0] & 15 == 8 and int.from_bytes(head) % 31 == 0
    return _zlib(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _brotli(head: bytes) -> Feed:
    import brotli  # type: ignore[import-untyped]

    decoder = brotli.Decompressor()

    def feed(chunk: bytes) -> Iterator[bytes]:
        while (piece := decoder.process(chunk, output_buffer_limit=_STEP_BYTES)) or chunk:
            yield piece
            chunk = b""

    return feed


def _zstd(head: bytes) -> Feed:
    import zstandard

    decoder = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    # Its output can't be limited, but 512 bytes of input give 16 MB at most.
    return lambda chunk: map(decoder.decompress, _slices(chunk, 512))


def _slices(chunk: bytes, size: int) -> Iterator[bytes]:
    return (chunk[at : at + size] for at in range(0, len(chunk), size))


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
