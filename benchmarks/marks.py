"""Each message and answer ends in a mark of its own, so one search shows how many a tool kept to their end."""

import re

_MARK = re.compile(rb"case-\d{8}")


def mark(number):
    return f"case-{number:08d}"


def count(texts):
    return len({found for text in texts for found in _MARK.findall(text)})
