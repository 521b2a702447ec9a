"""Masks one record. A credential that is known from one place in it is masked in all the others too."""

import html
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from traces.formats.jsontext import dumps
from traces.masking import MASK, looks_issued, mask_message, mask_text, mask_value

MIN_LENGTH = 6
MIN_WORD_LENGTH = 12
MIN_COOKIE_LENGTH = 16  # Most short cookies are preferences, such as a language or a time zone.
MAX_KNOWN = 200


def spellings(value: str) -> frozenset[str]:
    """The ways to look for a credential. One such as "password" would match ordinary text, so it has none."""
    if len(value) < (MIN_WORD_LENGTH if value.isalpha() else MIN_LENGTH) or value == MASK:
        return frozenset()
    if value.isalnum():
        return frozenset([value])
    encoded = value.encode(errors="replace")
    return frozenset([value, html.escape(value), quote(encoded, safe=""), quote_plus(encoded)])


class Secrets:
    known: Sequence[str] = ()  # longest first
    fields: tuple[str, ...] = ()  # form fields that the app calls sensitive

    def learn(self, value: object, shortest: int = 0) -> None:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self.learn(item, shortest)
        elif isinstance(value, str) and len(value) >= shortest:
            self.add(spellings(value))

    def learn_vague(self, data: object, name: str) -> None:
        """Learn a field whose name marks a credential only if its value is random text."""
        if isinstance(data, dict) and looks_issued(data.get(name)):
            self.learn(data[name])

    def add(self, *found: frozenset[str]) -> None:
        if len(self.known) < MAX_KNOWN:
            self.known = sorted(set(self.known).union(*found), key=len, reverse=True)

    def scrub(self, text: str) -> str:
        """Mask only what was learnt."""
        for secret in self.known:
            if secret in text:
                text = text.replace(secret, MASK)
        return text

    def text(self, text: str) -> str:
        return self.scrub(mask_text(text))

    def message(self, text: str) -> str:
        """For logs, errors and source lines, where `password=hunter2` is a credential and not prose."""
        return self.scrub(mask_message(text))

    def value(self, value: Any) -> Any:
        return self.scrub_value(mask_value(value))

    def scrubbed(self, value: Any) -> Any:
        """Like `scrub_value`, and quicker for a large value that is unlikely to hold a secret."""
        data = dumps(value)
        for secret in self.known:
            if dumps(secret)[1:-1] in data:
                return self.scrub_value(value)
        return value

    def scrub_value(self, value: Any) -> Any:
        if not self.known:
            return value
        if isinstance(value, dict):
            return {key: self.scrub_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.scrub_value(item) for item in value]
        return self.scrub(value) if isinstance(value, str) else value
