"""Times are epoch seconds inside Warlock, and ISO 8601 UTC and milliseconds in its JSON."""

import functools
from datetime import UTC, datetime, timedelta, tzinfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_datetime(at: float, zone: tzinfo = UTC) -> datetime:
    """On Windows, `datetime.fromtimestamp` refuses a time before 1970 or after 3000."""
    return (_EPOCH + timedelta(seconds=at)).astimezone(zone)


def iso(at: float) -> str:
    carry, microseconds = divmod(round(at % 1 * 1e6), 1_000_000)
    return f"{_iso_second(int(at // 1) + carry)}.{microseconds:06}Z"


@functools.lru_cache(maxsize=64)
def _iso_second(second: int) -> str:
    return as_datetime(second).isoformat()[:-6]


def from_iso(text: str) -> float:
    """A time without a zone is UTC."""
    moment = datetime.fromisoformat(text.strip().upper())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def elapsed_ms(started_at: float, ended_at: float) -> float:
    return round((ended_at - started_at) * 1e6) / 1000 if ended_at > started_at else 0.0
