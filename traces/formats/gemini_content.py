"""Gemini's parts and tools. Google's JSON takes each field in camelCase or in snake_case."""

import re
from functools import lru_cache
from typing import Any

from traces.formats import parts
from traces.formats.neutral import Message, Part, Tool
from traces.formats.values import Object, as_list, as_object, as_text, as_word, objects, shown

_PATH_STEP = re.compile(r"\[(\d{1,6})\]|\['([^']*)'\]|\.([^.\[]+)")
_MAX_PATH_STEPS = 32


def camel(value: Any) -> Object:
    """An object's members that are not null, under their camelCase names."""
    return {_camel(name): member for name, member in as_object(value).items() if member is not None}


@lru_cache(maxsize=256)
def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


def read_message(entry: Any) -> Message:
    if type(entry) is not dict:
        return parts.bare_message(entry)
    return parts.message(entry.get("role"), read_parts(entry.get("parts")))


def read_parts(wire_parts: Any) -> list[Part]:
    found: list[Part] = []
    streamed: list[tuple[Part, list[Object]]] = []  # calls whose arguments arrive in pieces
    for block in [camel(block) or {"text": block} for block in as_list(wire_parts)]:
        call = camel(block["functionCall"]) if "functionCall" in block else None
        if call is not None and streamed and not call.get("name"):
            streamed[-1][1].extend(objects(call.get("partialArgs")))
        elif call and (call.get("willContinue") or "partialArgs" in call):
            found += _function_call(call)
            streamed.append((found[-1], objects(call.get("partialArgs"))))
        else:
            found += _part(block)
    for part, pieces in streamed:
        part.arguments = shown(_arguments(pieces)) if pieces else part.arguments
    return found


def _arguments(pieces: list[Object]) -> Object:
    """Vertex streams arguments as values at JSON paths, and a string in several pieces."""
    by_path: dict[str, list[Any]] = {}
    for piece in map(camel, pieces):
        value = piece.get("stringValue", piece.get("numberValue", piece.get("boolValue")))
        by_path.setdefault(as_text(piece.get("jsonPath")), []).append(value)
    arguments: Object = {}
    for path, values in by_path.items():
        _place(arguments, path, "".join(map(as_text, values)) or values[0])
    return arguments


def _place(holder: Any, path: str, value: Any) -> None:
    steps = _PATH_STEP.findall(path)[:_MAX_PATH_STEPS]
    keys = [int(index) if index else quoted or name for index, quoted, name in steps]
    for key, following in zip(keys, [*keys[1:], None], strict=False):
        fresh = value if following is None else [] if type(following) is int else {}
        if type(holder) is dict and type(key) is str:
            holder = holder.setdefault(key, fresh)
        elif type(holder) is list and type(key) is int:
            if key >= len(holder):
                holder.append(fresh)
            holder = holder[min(key, len(holder) - 1)]


def _part(block: Object) -> list[Part]:
    words = parts.prose(block.get("text"), "thinking" if block.get("thought") else "text")
    if kind := next((name for name in block if name in _READERS), None):  # Gateways put a text beside these.
        found = _READERS[kind](camel(block[kind]))
        if "audioTranscription" in block:
            found[0].text = as_text(as_object(block["audioTranscription"]).get("text"))
        return words + found
    unknown = [name for name in block if not name.startswith("thought")]
    return [parts.other(block, unknown[0])] if unknown and "text" not in block else words


def _function_call(call: Object) -> list[Part]:
    return [parts.call("tool_call", call.get("id"), call.get("name"), call.get("args", {}))]


def _function_response(reply: Object) -> list[Part]:
    response = reply.get("response")
    attached = (camel(part) for part in objects(reply.get("parts")))
    files = [
        file for part in attached for file in _file(camel(part.get("inlineData") or part.get("fileData")))
    ]
    content, failed = parts.prose(shown(response)) + files, as_object(response).get("error")
    return parts.result("tool_result", reply.get("id"), content, name=reply.get("name"), failed=failed)


def _file(file: Object) -> list[Part]:
    # The SDK writes bytes in the URL-safe alphabet.
    data = as_text(file.get("data")).replace("-", "+").replace("_", "/")
    name = file.get("displayName")
    return [parts.media(data=data, url=file.get("fileUri"), media_type=file.get("mimeType"), name=name)]


def _code(code: Object) -> list[Part]:
    arguments = {"language": code.get("language"), "code": code.get("code")}
    return [parts.call("hosted_call", code.get("id"), "code_execution", arguments, "provider")]


def _code_result(outcome: Object) -> list[Part]:
    failed = outcome.get("outcome") not in (None, 1, "OUTCOME_OK")
    return _hosted_result(outcome, "code_execution", outcome.get("output"), failed)


def _hosted_call(call: Object) -> list[Part]:
    name = as_text(call.get("toolType")).lower()
    return [parts.call("hosted_call", call.get("id"), name, call.get("args"), "provider")]


def _hosted_response(reply: Object) -> list[Part]:
    return _hosted_result(reply, as_text(reply.get("toolType")).lower(), reply.get("response"), False)


def _hosted_result(reply: Object, name: str, value: Any, failed: bool) -> list[Part]:
    content = parts.prose(shown(value))
    return parts.result(
        "hosted_result", reply.get("id"), content, name=name, failed=failed, origin="provider"
    )


_READERS = {
    "functionCall": _function_call,
    "functionResponse": _function_response,
    "inlineData": _file,
    "fileData": _file,
    "executableCode": _code,
    "codeExecutionResult": _code_result,
    "toolCall": _hosted_call,
    "toolResponse": _hosted_response,
}


def read_tools(entry: Any) -> list[Tool]:
    kinds = camel(entry)
    functions = [_function(declared) for declared in objects(kinds.pop("functionDeclarations", None))]
    return functions + [Tool(name, {name: setup}, None, "provider", True) for name, setup in kinds.items()]


def _function(declared: Object) -> Tool:
    fields = camel(declared)
    schema = fields.get("parametersJsonSchema", fields.get("parameters"))
    return Tool(as_word(fields.get("name")) or "function", declared, schema)
