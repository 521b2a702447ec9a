"""Masks one record. A credential that is known from one place in it is masked in all the others too."""

import html
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from traces.masking import MASK, mask_message, mask_text, mask_value

MIN_LENGTH = 6
MIN_WORD_LENGTH = 12
MIN_COOKIE_LENGTH = 16  # Most short cookies are preferences, such as a language or a time zone.
MAX_KNOWN = 200


def _is_distinctive(value: str) -> bool:
    """A password such as "password" would match ordinary text, so it is masked only under its own name."""
    return len(value) >= (MIN_WORD_LENGTH if value.isalpha() else MIN_LENGTH)


class Secrets:
    def __init__(self) -> None:
        self.known: list[str] = []
        self.fields: tuple[str, ...] = ()  # form fields that the app calls sensitive

    def learn(self, value: object) -> None:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self.learn(item)
        elif isinstance(value, str) and _is_distinctive(value) and len(self.known) < MAX_KNOWN:
            forms = {value}
            if not value.isalnum():
                encoded = value.encode(errors="replace")
                forms |= {html.escape(value), quote(encoded, safe=""), quote_plus(encoded)}
            self.known = sorted(forms.union(self.known) - {MASK}, key=len, reverse=True)

    def learn_cookies(self, values: Iterable[str]) -> None:
        for value in values:
            if len(value) >= MIN_COOKIE_LENGTH:
                self.learn(value.strip(' "'))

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

    def scrub_value(self, value: Any) -> Any:
        if not self.known:
            return value
        if isinstance(value, dict):
            return {key: self.scrub_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.scrub_value(item) for item in value]
        return self.scrub(value) if isinstance(value, str) else value
