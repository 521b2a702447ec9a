"""Times are epoch seconds inside Warlock, and ISO 8601 UTC and milliseconds in its JSON."""

from datetime import UTC, datetime


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def from_iso(text: str) -> float:
    """A time without a zone is UTC."""
    moment = datetime.fromisoformat(text.strip().upper())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def elapsed_ms(started_at: float, ended_at: float) -> float:
    return round(max(ended_at - started_at, 0) * 1000, 3)
