"""Times are epoch seconds inside Warlock, and ISO 8601 UTC and milliseconds in its JSON."""

import functools
from datetime import UTC, datetime


def iso(at: float) -> str:
    carry, microseconds = divmod(round(at % 1 * 1e6), 1_000_000)
    return f"{_iso_second(int(at // 1) + carry)}.{microseconds:06}Z"


@functools.lru_cache(maxsize=64)
def _iso_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:-6]


def from_iso(text: str) -> float:
    """A time without a zone is UTC."""
    moment = datetime.fromisoformat(text.strip().upper())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def elapsed_ms(started_at: float, ended_at: float) -> float:
    return round((ended_at - started_at) * 1e6) / 1000 if ended_at > started_at else 0.0
