"""Text for a terminal, in which nothing that was recorded can move the cursor, recolour or hide text."""

import json
import re

import click

# C0 and C1 controls but tab and newline, line and paragraph separators, direction overrides, invisible tags.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """Spell out each control character, as in `\\x1b`. Tabs and newlines stay."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def visible_json(text: str) -> str:
    """The same JSON, with the controls that its strings may hold bare written as escapes."""
    return _CONTROLS.sub(lambda match: json.dumps(match[0])[1:-1] if match[0] > "~" else match[0], text)


class Failure(click.ClickException):
    """Ends the command with exit code 1. The message may quote any input."""

    def format_message(self) -> str:
        return visible(self.message)


def missing_extra(feature: str, extra: str) -> Failure:
    return Failure(f'{feature} needs the `{extra}` extra: pip install "path/to/django-warlock[{extra}]"')
