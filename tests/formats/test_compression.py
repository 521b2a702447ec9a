import gzip
import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.wire import COMPRESSORS, split_at
from traces.formats import compression
from traces.formats.compression import decode_chunks

BODY = random.Random(1).randbytes(3000).hex().encode()
ENCODINGS = ["gzip", "deflate", "br", "zstd"]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.sampled_from(list(COMPRESSORS)), max_size=3), st.lists(st.integers(0, 3500), max_size=8))
def test_any_stack_of_encodings_survives_any_split(names, cuts):
    data = BODY
    for name in names:
        data = COMPRESSORS[name](data)
    chunks = split_at(data, cuts)
    decoded = decode_chunks(chunks, " , ".join(names).upper())
    assert (len(decoded), b"".join(decoded)) == (len(chunks), BODY)


@pytest.mark.parametrize(("encoding", "window_bits"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_each_chunk_gives_its_own_bytes_though_the_trailer_never_comes(encoding, window_bits):
    packer = zlib.compressobj(wbits=window_bits)
    chunks = [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in (b"one", b"two")]
    assert decode_chunks(chunks, encoding) == [b"one", b"two"]


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_members_that_follow_one_another_are_all_read(encoding):
    assert decode_chunks([COMPRESSORS[encoding](b"one") * 2], encoding) == [b"oneone"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_rubbish_after_the_data_loses_none_of_it(encoding):
    assert decode_chunks([COMPRESSORS[encoding](BODY) + b"\xff" * 50, b"more"], encoding) == [BODY, b""]


def test_a_wrong_checksum_loses_nothing():
    assert decode_chunks([gzip.compress(BODY)[:-8] + b"\x00" * 8], "gzip") == [BODY]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_output_stops_at_the_limit(encoding, monkeypatch):
    bomb = COMPRESSORS[encoding](bytes(5_000_000))
    assert len(decode_chunks([bomb], encoding)[0]) == 5_000_000
    monkeypatch.setattr(compression, "MAX_DECODED_BYTES", 1000)
    assert decode_chunks([bomb, bomb], encoding) == [bytes(1000), b""]
