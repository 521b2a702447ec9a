"""Seeded requests and calls that look real. No two messages are alike, so no tool gains by sharing them."""

import itertools
import json
import random
from collections import Counter
from typing import NamedTuple

from benchmarks.marks import mark
from example.provider import Answer, Received, Usage
from example.provider.wire import render

MODEL = "gpt-4o"
COMMON = "the a of to and in that it for was on with as is we you they but not from at by this have will can"
RARE = """
order parcel refund invoice warehouse courier customer delivery address payment receipt discount voucher basket
shelf walnut table lamp chair cushion kettle blanket mirror drawer handle colour fabric length width weight
arrived missing broken delayed replaced returned promised checked cancelled confirmed shipped packed wrapped
scratched ordered charged explained suggested noticed measured assembled collected labelled tracked signed
yesterday tomorrow Monday Tuesday Friday morning afternoon weekend January October quickly carefully already
again almost perhaps unfortunately usually finally instead because although before after between without
neighbour driver manager supplier colleague kitchen garden hallway office balcony staircase entrance lift
policy warranty estimate balance account statement reference number photograph description catalogue stock
small heavy wooden wrong second earlier cheaper spare original outer damp fragile urgent standard express
would should could might please thanks sorry whether which where when while until unless either another
café Zürich São naïve déjà Kraków Malmö façade 東京 配送 заказ €49.90 £12 3–5 “fragile” it’s 📦
"""
WORDS = [*COMMON.split(), *RARE.split()]
WEIGHTS = list(itertools.accumulate(1 / (rank + 8) for rank in range(len(WORDS))))


class Call(NamedTuple):
    arguments: dict
    content_type: str
    chunks: list[bytes]


class Inputs:
    """Makes the work, and keeps count of what a tool that missed nothing would hold."""

    def __init__(self):
        self.random = random.Random(8)
        self._numbers = itertools.count()
        self._made = Counter()

    def tally(self):
        """What was made since the last tally."""
        made, self._made = self._made, Counter()
        return made

    def words(self, count):
        return self.random.choices(WORDS, cum_weights=WEIGHTS, k=count)

    def prose(self, characters):
        text = ""
        while len(text) < characters:
            sentence = " ".join(self.words(self.random.randint(6, 18)))
            number = f" ({self.random.randrange(10**5)})" if self.random.random() < 0.2 else ""
            text += sentence.capitalize() + number + self.random.choice([". ", ". ", ". ", "? ", ".\n\n"])
        return text[:characters]

    def marked(self, text):
        self._made["messages"] += 1
        return f"{text} {mark(next(self._numbers))}"

    def json_request(self, lines=3):
        self._made["requests"] += 1
        order = [
            {"sku": self.random.randrange(10**6), "quantity": 2, "note": self.prose(60)} for _ in range(lines)
        ]
        return "/orders/", json.dumps({"currency": "EUR", "lines": order}).encode()

    def page(self, queries=20, logs=2):
        self._made.update(requests=1, queries=queries, logs=logs)
        return f"/products/?first={self.random.randrange(1000)}&queries={queries}&logs={logs}", b""

    def call(self, messages=1, characters=200, answer_words=40, **arguments):
        """A call whose messages are all new. A streamed answer has one chunk for each word."""
        self._made["calls"] += 1
        roles = ["user" if (messages - n) % 2 else "assistant" for n in range(messages)]
        history = [{"role": role, "content": self.marked(self.prose(characters))} for role in roles]
        usage = Usage(input=messages * characters // 4, output=answer_words)
        answer = Answer(self.marked(" ".join(self.words(answer_words - 1))), usage=usage)
        if arguments.get("stream"):
            arguments["stream_options"] = {"include_usage": True}
        arguments["model"] = MODEL
        reply = render(answer, Received("POST", "/v1/chat/completions", {}, json.dumps(arguments).encode()))
        chunks = [reply.body] if isinstance(reply.body, bytes) else list(reply.body)
        return Call(arguments | {"messages": history}, reply.content_type, chunks)

    def tools(self, count):
        return [{"type": "function", "function": self._function(n)} for n in range(count)]

    def _function(self, number):
        names = ("order", "reason", "since", "limit")
        properties = {name: {"type": "string", "description": self.prose(60)} for name in names}
        parameters = {"type": "object", "properties": properties, "required": ["order"]}
        return {"name": f"look_up_{number}", "description": self.prose(200), "parameters": parameters}
