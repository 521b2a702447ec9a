"""A span as OTLP carries it, whichever the encoding."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from msgspec import Struct

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

MAX_SPANS = 50_000  # in one request
MAX_DEPTH = 30  # of an attribute's value

STATUS_ERROR = 2
KIND_INTERNAL, KIND_CLIENT = 1, 3

# The resource attribute by which a store knows its own output.
STORE_ID = "warlock.store.id"

Attributes = dict[str, Any]


class Event(Struct):
    name: str
    attributes: Attributes
    time_ns: int = 0


class OtlpSpan(Struct):
    """Ids are in lower-case hex, and not yet checked."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes
    events: list[Event] = []
    status_code: int = 0
    status_message: str = ""
    kind: int = KIND_INTERNAL


class Group(NamedTuple):
    """The spans of one instrumentation library in one process."""

    resource: Attributes
    scope: str
    spans: list[OtlpSpan]


class Rejected(NamedTuple):
    """What a receiver turned down of a request that it otherwise took."""

    spans: int = 0
    reason: str = ""


class Encoding(NamedTuple):
    read_request: Callable[[bytes], list[Group]]  # raises `Malformed` or `TooLarge`
    write_request: Callable[[Group], bytes]
    read_response: Callable[[bytes], Rejected]  # raises `Malformed`
    write_response: Callable[[Rejected], bytes]
    write_status: Callable[[str], bytes]  # the body of an error


class Malformed(ValueError):
    pass


class TooLarge(ValueError):
    pass


class MissingExtra(Exception):
    pass


def encoding(content_type: str) -> Encoding:
    """The encoding of `PROTOBUF` or `JSON`."""
    name = "protobuf" if content_type == PROTOBUF else "json"
    try:
        found: Encoding = import_module(f"traces.otlp.{name}_encoding").ENCODING
    except ImportError as error:
        raise MissingExtra(
            'OTLP in protobuf needs the "otlp" extra: pip install "path/to/django-warlock[otlp]", '
            "or use OTLP in JSON."
        ) from error
    return found


def check_count(spans: int) -> None:
    if spans > MAX_SPANS:
        raise TooLarge(f"A request may hold {MAX_SPANS:,} spans. Send smaller batches.")


def deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise Malformed(f"An attribute's value is nested more than {MAX_DEPTH} deep.")
    return depth + 1
