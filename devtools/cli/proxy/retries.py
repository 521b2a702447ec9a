"""Tells an SDK's retry from a new call, by the headers in which SDKs count their attempts."""

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from devtools.cli.proxy.upstream import Headers, value_of

# The SDKs' own back-off doubles up to a ceiling. A busy client needs a little longer.
FIRST_BACK_OFF_S = 1.0
MAX_BACK_OFF_S = 20.0
SLACK_S = 1.0
MAX_RETRY_AFTER_S = 120.0

_AWS_ATTEMPT = re.compile(rb"attempt=(\d{1,4})(?:;\s*max=(\d{1,4}))?")


class Attempt(NamedTuple):
    call: Hashable  # the same in all the attempts of one call
    number: int  # from 0
    is_last: bool = False

    def key(self, later: int = 0) -> Hashable:
        return self.call, self.number + later

    def wait_s(self, status: int | None, response_headers: Headers) -> float:
        """How long after this failure a retry may still come."""
        told = value_of(response_headers, b"x-should-retry")
        is_retried = status is None or status in (408, 409, 429) or status >= 500 or told == b"true"
        asked_s = _seconds(response_headers, b"retry-after-ms") / 1000
        asked_s = asked_s or _seconds(response_headers, b"retry-after")
        if self.is_last or told == b"false" or not is_retried or asked_s > MAX_RETRY_AFTER_S:
            return 0
        return (asked_s or min(FIRST_BACK_OFF_S * 2.0 ** min(self.number, 8), MAX_BACK_OFF_S)) + SLACK_S


def attempt_of(url: str, headers: Headers, body: bytes) -> Attempt | None:
    """None if the client does not count attempts, so that each of its requests is a call of its own."""
    count = value_of(headers, b"x-stainless-retry-count")
    if count.isdigit() and len(count) < 5:
        return Attempt((url, hash(body)), int(count))
    invocation = value_of(headers, b"amz-sdk-invocation-id")
    if invocation and (found := _AWS_ATTEMPT.search(value_of(headers, b"amz-sdk-request"))):
        return Attempt(invocation, int(found[1]) - 1, is_last=found[1] == found[2])
    return None


def timeout_s(headers: Headers) -> float:
    """How long the client says that it will wait, or 0."""
    return _seconds(headers, b"x-stainless-read-timeout") or _seconds(headers, b"x-stainless-timeout")


def _seconds(headers: Headers, name: bytes) -> float:
    with suppress(ValueError):
        return max(0, float(value_of(headers, name)))
    return 0
