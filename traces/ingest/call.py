"""A call, read and ready to store."""

from dataclasses import dataclass, field

from traces.formats.jsontext import dumps
from traces.formats.neutral import Answer, Part, Prompt
from traces.runs.records import SpanRecord
from traces.transcript.history import History
from traces.transcript.sent import ungrouped

_TOOL_CHOICES = ("tool_choice", "function_call", "toolChoice", "functionCallingConfig")


@dataclass(kw_only=True)
class Call:
    """Content included, and nothing masked but `span`."""

    format: str
    body: bytes
    prompt: Prompt
    history: History
    answer: Answer
    span: SpanRecord  # before `loops.place` gives it its run, round and name
    url: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    after_call_id: str | None = None  # the call that the same thread or task made before
    reported: bool = False  # by the app's telemetry, rather than seen on the wire

    @property
    def response_id(self) -> str | None:
        """The answer's id, if a later call could refer to it. Chat Completions has no way to."""
        return None if self.format == "openai-chat" else self.answer.id

    @property
    def forces_tool(self) -> bool:
        """Whether the request names a tool that the model must call."""
        if not (names := [dumps(part.name) for part in self.tool_calls]):
            return False
        parameters = ungrouped(self.prompt.parameters)
        choices = (parameters.get(name) for name in _TOOL_CHOICES)
        return any(name in dumps(choice) for choice in choices if _is_binding(choice) for name in names)

    @property
    def tool_calls(self) -> list[Part]:
        """The tools that the answer asked for in full."""
        parts = self.answer.parts
        broke_off = self.answer.status is None and not self.answer.finish_reason
        whole = parts[:-1] if self.answer.truncated or broke_off else parts
        return [part for part in whole if part.kind == "tool_call"]


def _is_binding(choice: object) -> bool:
    return isinstance(choice, dict) and choice.get("type") != "allowed_tools"
