"""Conversations held through a real SDK, and ways to read them back."""

from example.provider import Answer

WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}


class Chat:
    """A history that grows as an app's would."""

    def __init__(self, provider, client, system=None, **options):
        self.provider, self.client = provider, client
        self.options = {"model": "gpt-a", **options}
        self.messages = [{"role": "system", "content": system}] if system else []

    def say(self, text, answer="Fine.", **options):
        self.messages.append({"role": "user", "content": text})
        return self.send(answer, **options)

    def give(self, call, result, answer="Fine.", **options):
        self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return self.send(answer, **options)

    def send(self, answer="Fine.", **options):
        if answer is not None:
            self.provider.queue(Answer(answer) if isinstance(answer, str) else answer)
        reply = self.client.chat.completions.create(messages=self.messages, **self.options | options)
        message = reply.choices[0].message
        self.messages.append(message.model_dump(exclude_none=True))
        return message.tool_calls[0] if message.tool_calls else None


def conversations(warlock):
    """Every transcript, oldest first."""
    rows = warlock.get("/api/conversations")["conversations"]
    return [warlock.get(f"/api/conversations/{row['id']}") for row in reversed(rows)]


def only_conversation(warlock):
    [conversation] = conversations(warlock)
    return conversation


def items(conversation, kind=None):
    found = [
        item for trace in conversation["traces"] for item in trace["items"] if kind in (None, item["kind"])
    ]
    return sorted(found, key=lambda item: item["event"])


def calls(warlock, conversation=None):
    requests = items(conversation or only_conversation(warlock), "request")
    return [warlock.get(f"/api/calls/{item['spanId']}") for item in requests]


def changes(call):
    return [(change["kind"], change.get("name")) for change in call["changes"]]


def endings(conversation):
    return [(item["status"], item["rounds"]) for item in items(conversation, "turn-ended")]
