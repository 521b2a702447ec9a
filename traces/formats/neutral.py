"""What every wire format is read into. `None` always means "not reported", never zero."""

from decimal import Decimal
from typing import Any

from msgspec import Raw, Struct

from traces.shapes import Status


class Part(Struct, omit_defaults=True, rename="camel", gc=False):
    """One piece of a message or an answer.

    Kinds: `text`, `thinking`, `refusal`, `tool_call` (the client must run it), `tool_result`, `hosted_call`
    and `hosted_result` (the provider ran it), `approval_request`, `approval_response`, `image`, `document`,
    `audio`, `compaction`, `redacted_thinking`.
    A block of any other kind keeps the provider's word, with its JSON as `text`.
    """

    kind: str
    text: str = ""
    id: str | None = None  # of the tool call, on calls, results and approvals
    name: str | None = None  # of the tool or the file
    arguments: str | None = None  # JSON text as the model wrote it, so possibly cut off or invalid
    origin: str | None = None  # "mcp:<server>" or "provider", where the wire says
    is_error: bool = False  # a failed tool result, or a denied approval
    media_type: str | None = None
    data: str | None = None  # base64
    url: str | None = None  # a remote address or a provider's file id


class Message(Struct, omit_defaults=True, rename="camel"):
    """Roles are `system` (developer too), `user`, `assistant` (its tool calls and thinking too) and `tool`.

    A message that holds tool results and no words of the user's has the role `tool`, whatever the wire says.
    """

    role: str
    parts: list[Part]
    cache_marker: bool = False


class Tool(Struct, omit_defaults=True, rename="camel"):
    """A tool that a request advertised."""

    name: str
    schema: Any  # the definition as sent
    parameters: Any = None  # the JSON Schema of its arguments
    origin: str | None = None
    provider_defined: bool = False
    cache_marker: bool = False


class Prompt(Struct):
    """A request, with its history left undecoded: a long one is mostly messages that were read before."""

    model: str | None
    messages: list[Raw]  # each is one input of `Format.read_message`; system messages may be among them
    tools: list[Raw]  # each is one input of `Format.read_tools`
    system: list[Message] = []  # instructions sent outside the history
    parameters: dict[str, Any] = {}  # every other field, by the provider's name
    stream: bool = False
    previous_response_id: str | None = None  # the server holds the history up to that answer
    server_state: str | None = None  # the id of a conversation or cached content that the server holds
    unreadable: str | None = None  # why the body could not be parsed; everything else is then empty


class Tokens(Struct, omit_defaults=True, rename="camel"):
    """A call's usage, as the provider counts it."""

    input_includes_cache: bool
    input: int | None = None
    output: int | None = None  # reasoning included
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    billable: dict[str, int] = {}  # other units that carry a price, by genai-prices' names where it has them
    region: str | None = None  # where the provider says that it ran the model, which can change the price
    # Other models that the provider consulted: billed, and not counted above.
    advisors: list[tuple[str, "Tokens"]] = []


class Error(Struct):
    type: str
    message: str


class Answer(Struct, omit_defaults=True, rename="camel"):
    """A response, or as much of one as arrived."""

    status: Status | None = None  # None until the format's last event, or the whole body, has been read
    id: str | None = None
    model: str | None = None
    parts: list[Part] = []
    other_choices: list[list[Part]] = []
    finish_reason: str | None = None  # the provider's word
    truncated: bool = False  # stopped by a token or context limit
    pending: bool = False  # a background response that a later fetch will finish
    error: Error | None = None
    tokens: Tokens | None = None
    reported_cost: Decimal | None = None
    service_tier: str | None = None
    compactions: int = 0  # done by the provider
    server_edits: list[str] = []  # sentences saying what the server did to the input, or why it stopped
    cache_miss_reason: str | None = None  # the provider's own
    first_token_offset: int | None = None  # in a stream: where the first event with generated output ends
    unreadable: str | None = None  # why the body, or part of it, could not be parsed
