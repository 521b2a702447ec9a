"""What each kind of finding is called, and the template filters that ready findings for display."""

from collections.abc import Iterable, Mapping
from typing import Any

Finding = Mapping[str, Any]

FINDINGS = {
    "truncated": ("cut off", "warn"),
    "retried": ("retried", "warn"),
    "cache-miss": ("cache miss", "warn"),
    "tool-loop": ("tool loop", "warn"),
    "tool-error": ("tool error", "bad"),
    "schema-changed": ("schema changed", "info"),
    "n-plus-one": ("N+1", "warn"),
    "duplicate-query": ("duplicate query", "warn"),
    "slow-query": ("slow query", "warn"),
}


def badge(kind: str) -> tuple[str, str]:
    """The label and the tone. A kind from a later release goes by its own name."""
    return FINDINGS.get(kind, (kind, "info"))


def labelled(finding: Finding) -> dict[str, Any]:
    label, tone = badge(finding["kind"])
    return {**finding, "label": label, "tone": tone}


def counted_by_kind(found: Iterable[Finding]) -> Iterable[Finding]:
    """The first finding of each kind, with a `count`."""
    kinds: dict[str, dict[str, Any]] = {}
    for finding in found:
        if finding["kind"] not in kinds:
            kinds[finding["kind"]] = labelled(finding) | {"count": 0}
        kinds[finding["kind"]]["count"] += finding.get("times", 1) + finding.get("more", 0)
    return kinds.values()


def run_findings(run: Mapping[str, Any]) -> list[Finding]:
    """A run's findings for its badges. A cut-off answer always gets one, even in a collected run."""
    found: list[Finding] = run["findings"]
    if any(finding["kind"] == "truncated" for finding in found):
        return found
    return [{"kind": "truncated"}] * run["truncatedTrips"] + found


FILTERS = (labelled, counted_by_kind, run_findings)
