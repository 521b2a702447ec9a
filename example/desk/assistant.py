"""The support assistant: a hand-written tool loop that stops when a tool needs approval."""

import json
import logging

from django.conf import settings

import traces
from example.desk import tools
from example.desk.clients import openai_client
from example.desk.models import Conversation
from example.desk.prompts import system_prompt

logger = logging.getLogger(__name__)

MAX_ROUNDS = 8


def ask(conversation: Conversation, question: str, *, name: str = "Support chat") -> None:
    """Add a question to the conversation, and all that follows from it."""
    with traces.run(name, session_id=conversation.id):
        for call in conversation.waiting_calls:
            traces.consent(call["id"], "cancelled")
            add_result(conversation, call, {"approved": False})
        conversation.messages.append({"role": "user", "content": question})
        carry_on(conversation)


def decide(conversation: Conversation, *, approved: bool) -> None:
    """Approve or deny the calls that are waiting, and let the assistant finish."""
    with traces.run("Refund decision", session_id=conversation.id):
        for call in conversation.waiting_calls:
            traces.consent(call["id"], "approved" if approved else "denied")
            add_result(conversation, call, run_tool(call) if approved else {"approved": False})
        carry_on(conversation)


def carry_on(conversation: Conversation) -> None:
    for _ in range(MAX_ROUNDS):
        completion = openai_client().chat.completions.create(
            model=settings.DESK_MODEL,
            messages=[{"role": "system", "content": system_prompt()}, *conversation.messages],
            tools=tools.schemas(conversation.messages),
            max_completion_tokens=400,
        )
        message = completion.choices[0].message
        conversation.messages.append(message.model_dump(exclude_none=True))
        for call in conversation.waiting_calls:
            if call["function"]["name"] in tools.NEEDS_APPROVAL:
                traces.consent(call["id"], "requested")
            else:
                add_result(conversation, call, run_tool(call))
        if conversation.waiting_calls or not message.tool_calls:
            break
    conversation.save()


def run_tool(call: dict) -> dict:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    try:
        with traces.tool(name, origin="project", call_id=call["id"]):
            return tools.TOOLS[name](**json.loads(arguments))
    except Exception as error:  # The model is told, and may recover.
        logger.warning("Tool %s failed: %s", name, error)
        return {"error": str(error)}


def add_result(conversation: Conversation, call: dict, result: dict) -> None:
    conversation.messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
