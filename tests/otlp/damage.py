"""Random requests: known attributes with values of any type, in trees of any shape, with bytes changed."""

# ruff: noqa: SIM905
import json

from tests.otlp.reports import JSON, PROTOBUF, encode, span
from traces.otlp.conventions import _MEANINGS

KINDS = {
    "gen_ai.operation.name": ["chat", "chat", "invoke_agent", "execute_tool", "embeddings"],
    "openinference.span.kind": ["LLM", "LLM", "CHAIN", "TOOL"],
    "ai.operationId": ["ai.streamText.doStream", "ai.toolCall", "ai.embed"],
    "http.route": ["/"],
}
CONTENT_NAMES = """
    gen_ai.input.messages gen_ai.output.messages gen_ai.system_instructions gen_ai.tool.definitions gen_ai.prompt
    gen_ai.completion gen_ai.prompt.0.role gen_ai.prompt.0.content gen_ai.prompt.².content gen_ai.completion.0.content
    gen_ai.completion.0.tool_calls.0.name llm.request.functions.0.parameters llm.input_messages.0.message.role
    llm.input_messages.0.message.content llm.input_messages.1.message.contents.0.message_content.type
    llm.output_messages.0.message.tool_calls.0.tool_call.function.name llm.tools.0.tool.json_schema llm.prompts
    llm.invocation_parameters output.value ai.prompt.messages ai.prompt.tools ai.response.text ai.response.toolCalls
    ai.settings.topP events gen_ai.event.content message content tool_calls finish_reason exception.type
""".split()
FIELDS = (
    "role parts content type text id name arguments response output value source function event.name".split()
)
WORDS = "user assistant tool text tool_call tool-result tool_call_response blob image length openai gpt-4o".split()
EVENTS = ["exception", "gen_ai.choice", "gen_ai.user.message", "gen_ai.client.inference.operation.details"]
SCALARS = [
    None,
    True,
    0,
    -1,
    7,
    900,
    2**63 - 1,
    0.5,
    1e308,
    "",
    "7",
    "²",
    "\0",
    "[",
    "{",
    "::",
    "<b>{{ x }}",
    "é" * 900,
]


def value(chance, depth=0):
    roll = chance.random()
    if depth > 3 or roll < 0.55:
        return chance.choice(chance.choice([SCALARS, WORDS]))
    if roll < 0.7:
        return [value(chance, depth + 1) for _ in range(chance.randrange(3))]
    made = {chance.choice(FIELDS): value(chance, depth + 1) for _ in range(chance.randrange(5))}
    return made if roll < 0.85 else json.dumps([made])[: chance.choice([None, None, None, -2])]


def attributes(chance):
    names = chance.sample(sorted(_MEANINGS), chance.randrange(25)) + chance.sample(
        CONTENT_NAMES, chance.randrange(9)
    )
    kind = chance.choice(list(KINDS))
    return {name: value(chance) for name in names} | {kind: chance.choice(KINDS[kind])}


def random_span(chance, trace):
    return span(
        str(value(chance)),
        attributes(chance),
        trace=trace,
        at=chance.choice([0, 1, 5, -1_790_000_000, 7e9]),
        lasts=chance.choice([0, 2, 1e8]),
        events=[(chance.choice(EVENTS), attributes(chance)) for _ in range(chance.randrange(2))],
        spanId=f"{trace[-15:]}{chance.randrange(8)}",
        parentSpanId=chance.choice(["", *(f"{trace[-15:]}{number}" for number in range(8))]),
        status={"code": chance.randrange(3)},
    )


def damaged_request(chance):
    content_type, trace = chance.choice([JSON, PROTOBUF]), f"{chance.randrange(1, 2000):032x}"
    body = bytearray(
        encode([random_span(chance, trace) for _ in range(chance.randrange(1, 5))], content_type)
    )
    for _ in range(chance.choice([0, 0, 1, 4])):
        at = chance.randrange(len(body))
        body[at : at + chance.choice([0, 1, 1, 20])] = chance.randbytes(1)
    return bytes(body), content_type
