"""Short texts for rows."""

MAX_LINE_CHARACTERS = 200


def one_line(text: str) -> str:
    """The start of a text, for a row."""
    line = " ".join(text[: MAX_LINE_CHARACTERS * 4].split())
    whole = len(line) <= MAX_LINE_CHARACTERS and len(text) <= MAX_LINE_CHARACTERS * 4
    return line if whole else f"{line[:MAX_LINE_CHARACTERS]}…"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
