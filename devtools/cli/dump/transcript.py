"""A conversation as lines, from the folded data that the Traces tab shows."""

from collections.abc import Callable, Iterator
from typing import Any

from devtools.cli.dump import messages, setup
from devtools.cli.dump.text import block, count, line, local_time, usage
from devtools.views import filters
from devtools.views.collector import fewer_collections
from traces.store.log import conversations, rows
from traces.transcript import exposure
from traces.transcript.cards import call_card
from traces.transcript.log import Log

Json = dict[str, Any]

_ENVELOPE = ("kind", "event", "at")


@fewer_collections()
def lines(id: str) -> list[str] | None:
    """None if the conversation is not kept. Needs a session."""
    log = rows.load(id)
    folded = conversations.fold(log, None, 0, None) if log else None
    if folded is None or log is None:
        return None
    return [*_header(folded), *(row for trace in folded["traces"] for row in _Trace(log).lines(trace))]


def _header(folded: Json) -> Iterator[str]:
    session = "sessionId" in folded and f"session {folded['sessionId']}"
    yield line(f"Conversation {folded['id']}", session, "imported" in folded and "imported", bold=True)
    counts = count(folded["turnCount"], "turn"), count(folded["callCount"], "call")
    status = ("idle" if "idle" in folded else "waiting") if "waitingFor" in folded else folded.get("status")
    yield line(local_time(folded.get("startedAt")), status, *counts)
    yield line(*usage(folded))


class _Trace:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._has_shown_setup = False
        self._tools_asked: set[tuple[str, int]] = set()
        self._kinds: dict[str, Callable[[Json], Iterator[str]]] = {
            "turn-started": _turn_started,
            "request": self._request,
            "answer": self._answer,
            "tool-called": _tool_called,
            "consent": _consent,
            "tool-ran": _tool_ran,
            "tool-result": _tool_result,
            "turn-ended": _turn_ended,
        }

    def lines(self, trace: Json) -> Iterator[str]:
        yield ""
        yield line(f"Model {trace['model'] or 'unknown'}", bold=True, underline=True)
        if trace["inherited"]:
            left_out = (
                "inheritedLeftOut" in trace and f"{trace['inheritedLeftOut']:,} earlier messages left out"
            )
            yield line(f"Carried over from {trace.get('inheritedFrom', 'earlier calls')}", left_out, indent=1)
            for message in trace["inherited"]:
                yield from messages.message(message, 2)
        self._tools_asked = {
            (item["spanId"], item["part"])
            for item in trace["items"]
            if item["kind"] == "tool-called" and "part" in item
        }
        for item in trace["items"]:
            if "payload" in item:
                yield from _other(item)
            elif item["kind"] != "trace-opened":
                yield from self._kinds.get(item["kind"], _other)(item)

    def _request(self, item: Json) -> Iterator[str]:
        counts = item["counts"]
        yield line(
            f"Call {item['position']}",
            item.get("inLoop") and f"round {item['round']}",
            count(counts["sections"], "prompt section"),
            count(counts["tools"], "tool"),
            item["source"] == "reported" and "reported, not seen on the wire",
            item.get("callSite"),
            indent=1,
            bold=True,
        )
        if item["changes"] or not self._has_shown_setup:
            shown = exposure.shown_setup(self._log, self._log.calls[item["spanId"]])
            yield from setup.changes(shown, with_diffs=self._has_shown_setup)
            if not self._has_shown_setup:
                yield from setup.in_full(shown)
            self._has_shown_setup = True
        for message in item["messages"]:
            yield from messages.message(message, 2)

    def _answer(self, item: Json) -> Iterator[str]:
        # A tool call has a row of its own, unless it was cut off.
        parts = [part for n, part in enumerate(item["parts"]) if (item["spanId"], n) not in self._tools_asked]
        yield from messages.message(item | {"role": "assistant", "parts": parts}, 2)
        for choice in item.get("otherChoices", ()):
            yield from messages.message(choice | {"role": "other choice"}, 2)
        yield from _error(item)
        card = call_card(self._log, self._log.calls[item["spanId"]])
        colour = None if item["status"] == "completed" else "red"
        yield line(item["status"], item.get("finish"), item.get("unreadable"), indent=2, fg=colour)
        retries = card.get("retries") and f"retries {card['retries']}"
        yield line(*usage(card), filters.duration(card.get("duration")), retries, indent=2, dim=True)
        for finding in card["findings"]:
            yield line("finding", finding.get("kind"), finding.get("message"), indent=2, fg="red")


def _turn_started(item: Json) -> Iterator[str]:
    yield ""
    lacks = item.get("waitingFor", "").replace("-", " ")
    waiting = lacks and (f"no {lacks} came" if "idle" in item else f"waiting for {lacks}")
    yield line(f"Turn {item['turn']}", item["status"] == "open" and "open", waiting, bold=True)


def _turn_ended(item: Json) -> Iterator[str]:
    yield line(f"Turn {item['turn']} {item['status']}", count(item["rounds"], "round"), indent=1, dim=True)


def _tool_called(item: Json) -> Iterator[str]:
    yield line("tool call", *map(item.get, ("name", "id", "origin", "status")), indent=2, fg="yellow")
    yield from block(item.get("arguments", ""), 2)


def _consent(item: Json) -> Iterator[str]:
    yield line("consent", item.get("name"), item["decision"], indent=2, fg="yellow")


def _tool_ran(item: Json) -> Iterator[str]:
    took = filters.duration(item.get("duration"))
    yield line("tool ran", item.get("name"), item["status"], took, indent=2, fg="yellow")
    yield from _error(item)


def _tool_result(item: Json) -> Iterator[str]:
    yield line("tool result", item.get("name"), item["status"], *messages.marks(item), indent=2, fg="yellow")
    yield from block(item["text"], 2)
    yield from messages.parts(item.get("files", []), 2)


def _error(item: Json) -> Iterator[str]:
    if error := item.get("error"):
        yield line("error", error.get("type"), indent=2, fg="red")
        yield from block(error.get("message", ""), 2)


def _other(item: Json) -> Iterator[str]:
    """A compaction, or an event that this release cannot read."""
    yield line(
        item["kind"], "payload" in item and "an event that this Warlock cannot read", indent=1, fg="blue"
    )
    members = {name: value for name, value in item.items() if name not in _ENVELOPE}
    yield from block(item.get("payload", item.get("decision", members)), 1)
