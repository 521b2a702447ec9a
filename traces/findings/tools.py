"""Tool calls that cannot work or that go round in circles, and tools that change under the model."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from traces.formats.jsontext import dumps, loads
from traces.formats.neutral import Part, Tool
from traces.runs.findings import Finding
from traces.transcript import changes
from traces.transcript.sent import Sent

LOOP_REPEATS = 3
MAX_CHECKED_CHARACTERS = 200_000


def tool_loop(name: str, signature: bytes, earlier_rounds: Sequence[frozenset[bytes]]) -> Finding | None:
    """A signature stands for a tool with its arguments. Each round has those that it called."""
    count = 1 + sum(signature in signatures for signatures in earlier_rounds)
    if count < LOOP_REPEATS:
        return None
    message = f"The model has called {name} with the same arguments in {count} rounds."
    return {"kind": "tool-loop", "message": message, "count": count}


def bad_request(
    name: str, position: int, call: Part, tools: Sequence[Tool], all_known: bool
) -> Finding | None:
    """`all_known` says that `tools` is all that the model could have called."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None and all_known:
        cause, problem = "unknown-tool", "which is not among the tools that it was given"
    elif tool is None or not isinstance(tool.parameters, dict):  # A custom tool takes free text.
        return None
    else:
        try:
            arguments = loads((call.arguments or "").strip().encode() or b"{}")
        except ValueError:
            cause, problem = "invalid-json", "with arguments that are not JSON"
        else:
            if len(call.arguments or "") > MAX_CHECKED_CHARACTERS or not violation(
                arguments, tool.parameters
            ):
                return None
            cause, problem = "schema", "with arguments that break its schema"
    message = f"The model called {name}{',' if tool is None else ''} {problem}."
    return {"kind": "tool-error", "message": message, "cause": cause, "toolCall": position}


def violation(arguments: Any, schema: dict[str, Any]) -> str | None:
    """How the arguments break the schema, quoting both. None if they don't, or it cannot be applied."""
    try:
        error = next(_validator(dumps(schema)).iter_errors(arguments), None)
    except Exception:  # The schema is the app's, and may be anything.
        return None
    return error and f"{error.json_path}: {error.message}"


@functools.lru_cache(maxsize=256)
def _validator(schema: bytes) -> Any:
    from referencing import Registry

    return _dialect()(loads(schema), registry=Registry())  # An empty registry fetches no `$ref`.


@functools.cache
def _dialect() -> Any:
    """JSON Schema as providers take it. Patterns are left out, since one could stall the process."""
    from jsonschema import Draft202012Validator, validators

    standard = Draft202012Validator.VALIDATORS

    def of_type(validator: Any, types: Any, instance: Any, schema: Any) -> Iterator[Any]:
        # Gemini writes types in capitals, and has OpenAPI's `nullable`.
        names = [name.lower() for name in ([types] if isinstance(types, str) else types)]
        yield from standard["type"](
            validator, names + ["null"] * bool(schema.get("nullable")), instance, schema
        )

    def of_extras(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[Any]:
        if "patternProperties" not in schema:
            yield from standard["additionalProperties"](validator, allowed, instance, schema)

    skipped = dict.fromkeys(("pattern", "patternProperties", "unevaluatedProperties"), lambda *_: ())
    own: dict[str, Any] = {"type": of_type, "additionalProperties": of_extras, **skipped}
    return validators.create(
        Draft202012Validator.META_SCHEMA, {**standard, **own}, type_checker=Draft202012Validator.TYPE_CHECKER
    )


def schema_changed(before: Sent, after: Sent) -> Finding | None:
    names = redefined(before, after)
    if not names:
        return None
    subject = "A tool's definition" if len(names) == 1 else f"The definitions of {len(names)} tools"
    return {
        "kind": "schema-changed",
        "message": f"{subject} changed since the call before.",
        "count": len(names),
    }


def redefined(before: Sent, after: Sent) -> list[str]:
    if before.tools is after.tools or before.format != after.format:
        return []
    return [
        change.name or "" for change in changes.in_setup(before, after) if change.kind == "tool-redefined"
    ]
