"""The lines that the scripted provider speaks for the support desk. No model is involved."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from example.provider.answers import Answer, ToolCall
from example.provider.billing import CHARACTERS_PER_TOKEN, Meter, tokens
from example.provider.replies import Received, Reply, error

RETURNS = (
    "You can return anything unused within 30 days of delivery. Open the order in your account, choose the "
    "items, and print the prepaid label. Pack them with their tags on, and hand the parcel in at any carrier "
    "shop. We inspect returns within two working days of their arrival, and the money goes back to the way "
    "you paid. If you would rather have another size, ask for an exchange, and we will send it at once."
)
# By a word of the question; the first that matches wins.
REPLIES = {
    "photo": "The photo shows a parcel with a crushed corner. I have noted the damage, so you will not need "
    "to send it back for a replacement.",
    "specialist": "I have read the conversation. A seam that opens within two years is a manufacturing "
    "fault, so the warranty covers it. We will repair the tent free of charge, and pay for postage both ways.",
    "seam": "I am sorry about the seam. Warranty claims need a closer look, so I would pass this one on.",
    "return": RETURNS,
    "abroad": "Yes, we ship to most of Europe and North America. Delivery takes five to nine working days.",
    "open": "The desk is staffed from 08:00 to 18:00 UTC on weekdays, and from 09:00 to 13:00 on Saturdays.",
    "gift": "Gift cards never expire, and you can spend one over as many orders as you like.",
}
TOPICS = {"charged": "billing", "size": "returns", "seam": "warranty"}
FALLBACK = (
    "I am a script, and know few lines. Ask where order 1042 is, for a refund of 1043, or about returns."
)


@dataclass
class Turn:
    """The newest question, and what tools have answered since."""

    question: str
    results: dict[str, Any]

    @classmethod
    def of(cls, messages: list[dict[str, Any]]) -> "Turn":
        start = max(index for index, message in enumerate(messages) if message["role"] == "user")
        later = messages[start + 1 :]
        names = {call["id"]: call["function"]["name"] for m in later for call in m.get("tool_calls") or []}
        results = {names[m["tool_call_id"]]: json.loads(m["content"]) for m in later if m["role"] == "tool"}
        content = messages[start]["content"]
        return cls((content if isinstance(content, str) else content[0]["text"]).lower(), results)


class DeskScript:
    def __init__(self) -> None:
        self._meter = Meter()

    def __call__(self, request: Received) -> Answer | Reply:
        body, turn = request.json, Turn.of(request.json["messages"])
        if body["model"].endswith("-retired"):
            return error(404, f"The model {body['model']} does not exist.", latency=0.05)
        if "gift" in turn.question and request.headers.get("x-stainless-retry-count") == "0":
            return error(429, "Rate limit reached for requests.", retry_after=1, latency=0.05)
        order = re.search(r"\b\d{4}\b", turn.question)
        answer = work_on(int(order[0]), turn) if order and body.get("tools") else small_talk(turn.question)
        if request.is_anthropic:
            answer = replace(answer, thinking="The handbook counts failed seams as faults for two years.")
        answer = within(answer, body.get("max_completion_tokens"))
        return replace(answer, usage=self._meter.usage(request, answer), latency=0.15, delay=0.03)


def small_talk(question: str) -> Answer:
    replies, fallback = (TOPICS, "shipping") if question.startswith("classify") else (REPLIES, FALLBACK)
    return Answer(next((reply for word, reply in replies.items() if word in question), fallback))


def within(answer: Answer, limit: int | None) -> Answer:
    if limit is None or tokens(answer.text) <= limit:
        return answer
    return replace(answer, text=answer.text[: limit * CHARACTERS_PER_TOKEN], finish="length")


def work_on(number: int, turn: Turn) -> Answer:
    if "lookup_order" not in turn.results:
        return Answer(tool_calls=[ToolCall("lookup_order", {"number": number})])
    if problems := [result["error"] for result in turn.results.values() if "error" in result]:
        return Answer(f"I could not do that. {problems[0]}")
    if "refund" in turn.question:
        return refund(number, turn.results)
    if "exchange" in turn.question:
        return exchange(number, turn.results)
    return trace_delivery(number, turn)


def refund(number: int, results: dict[str, Any]) -> Answer:
    if "issue_refund" not in results:
        arguments = {"number": number, "amount": results["lookup_order"]["total"]}
        return Answer("That qualifies for a refund.", [ToolCall("issue_refund", arguments)])
    if results["issue_refund"].get("refunded"):
        return Answer(f"I have refunded ${results['issue_refund']['refunded']}. Allow five working days.")
    return Answer("The refund was not approved, so nothing has changed. A colleague will write to you today.")


def exchange(number: int, results: dict[str, Any]) -> Answer:
    if "returnable_items" not in results:
        return Answer(tool_calls=[ToolCall("returnable_items", {"number": number})])
    if "arrange_exchange" not in results:
        arguments = {"number": number, "sku": results["returnable_items"]["skus"][0], "size": "L"}
        return Answer(tool_calls=[ToolCall("arrange_exchange", arguments)])
    return Answer(f"A size L is on its way. Your exchange is ticket {results['arrange_exchange']['ticket']}.")


def trace_delivery(number: int, turn: Turn) -> Answer:
    if "list_items" not in turn.results:
        return Answer(
            tool_calls=[ToolCall(name, {"number": number}) for name in ("list_items", "track_parcel")]
        )
    count, parcel = len(turn.results["list_items"]["items"]), turn.results["track_parcel"]
    summary = f"Order {number} holds {count} item{'s' * (count != 1)}. Latest scan: {parcel['scan']}."
    if "email" not in turn.question:
        return Answer(summary)
    if "email_customer" not in turn.results:
        return Answer(tool_calls=[ToolCall("email_customer", {"number": number, "message": summary})])
    return Answer(f"{summary} I have emailed you the details.")
