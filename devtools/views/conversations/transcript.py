"""Arranges a conversation's items as the page shows them: by model trace, turn and call."""

from dataclasses import dataclass, field

from devtools.views.conversations import differences
from devtools.views.conversations.recorded import PREVIEW_CHARACTERS, message_row, part_view
from traces.transcript.showing import Json

# The opened call lists them all.
MAX_NEW_MESSAGES = 20
MAX_OPEN_INHERITED = 6

_TOOL_STATES = {
    "awaiting-consent": ("awaiting consent", "warn"),
    "unanswered": ("no result sent", "muted"),
    "unknown": ("result unknown", "muted"),
    "denied": ("denied", "muted"),
    "cancelled": ("cancelled", "muted"),
    "failed": ("failed", "bad"),
    "incomplete": ("incomplete", "warn"),
}
_IDLE_TOOL_STATES = _TOOL_STATES | {"awaiting-consent": ("no consent came", "muted")}
_FINDING_MEMBERS = ("message", "evidence", "inferred", "comparedWith")


@dataclass
class Block:
    """One call, with the rows before and after its card."""

    card: Json
    trace: Json | None = None  # set on the first block of a stretch
    turn: Json | None = None  # likewise
    before: list[Json] = field(default_factory=list)
    messages: list[Json] = field(default_factory=list)
    messages_left_out: int = 0
    answers: list[Json] = field(default_factory=list)
    tools: dict[int, Json] = field(default_factory=dict)  # by the part of the answer that asked


def title(position: int, round: int, in_loop: bool) -> str:
    return f"Call {position} · round {round}" if in_loop else f"Call {position}"


def card_view(card: Json) -> Json:
    return card | {
        "title": title(card["position"], card["round"], "inLoop" in card),
        "badges": differences.badges(card["changes"]),
        "findings": badge_findings(card),
    }


def badge_findings(card: Json) -> list[Json]:
    """A tool fails after its call is stored, so that is not among the card's own findings."""
    failure = {"kind": "tool-error", "message": "A tool that it called failed."}
    return findings(card) + [failure] * int(card.get("failedTools", 0))


def findings(card: Json) -> list[Json]:
    """Only the known members, since an imported finding could bring a link of its own."""
    return [
        {name: finding[name] for name in _FINDING_MEMBERS if name in finding}
        | {"kind": str(finding.get("kind"))}
        for finding in card["findings"]
    ]


def arrange(conversation: Json, only_trace: str | None) -> tuple[list[Block], list[Json]]:
    """The page's calls, and the rows that have no call to go with."""
    items = sorted(
        (item for trace in conversation["traces"] for item in trace["items"]), key=lambda item: item["event"]
    )
    blocks: dict[str, Block] = {}
    turns: dict[int, Json] = {}
    loose: list[Json] = []
    for item in items:
        if item["kind"] == "compaction" or "payload" in item:
            loose.append(item)
        elif item["kind"] in ("turn-started", "turn-ended"):
            turns[item["turn"]] = item
        elif item["kind"] == "request" and item["spanId"] not in blocks:
            blocks[item["spanId"]], loose = _opened(item, loose), []
        elif block := blocks.get(item.get("spanId", "")):
            _add(block, item)
    shown = [block for block in blocks.values() if only_trace in (None, block.card.get("modelTraceId"))]
    for block in shown:
        _finish(block, is_idle="idle" in turns.get(block.card["turn"], conversation))
    _add_headings(shown, conversation, turns, only_trace is not None)
    if shown and shown[-1].card["position"] == conversation["calls"][-1]["position"]:
        for newest in (shown[-1].messages + [a["row"] for a in shown[-1].answers if a["row"]])[-1:]:
            newest["open"] = True
    return shown, loose


def _opened(request: Json, before: list[Json]) -> Block:
    newest = request["messages"][-MAX_NEW_MESSAGES:]
    return Block(
        card_view(request),
        before=before,
        messages=[message_row(m, f"event-{request['event']}-{m['index']}") for m in newest],
        messages_left_out=len(request["messages"]) - len(newest),
    )


def _add(block: Block, item: Json) -> None:
    if item["kind"] == "answer":
        block.answers.append(item)
    elif "part" in item:
        tool = block.tools.setdefault(item["part"], {"consents": []})
        if item["kind"] == "tool-called":
            tool |= item | {
                "call": part_view(item | {"kind": "tool_call", "name": None}) | {"label": "Arguments"}
            }
        elif item["kind"] == "consent":
            tool["consents"].append(item["decision"])
        elif item["kind"] == "tool-result":
            files = [part_view(file) for file in item.get("files", ())]
            said_above = dict.fromkeys(("name", "id", "origin"))
            tool["result"] = part_view(item | said_above | {"kind": "tool_result"}) | {"files": files}


def _finish(block: Block, *, is_idle: bool) -> None:
    block.answers = [_answer(answer, block) for answer in block.answers]
    for tool in block.tools.values():
        tool["state"] = (_IDLE_TOOL_STATES if is_idle else _TOOL_STATES).get(tool.get("status", ""))
        tool["asked"] = tool.get("arguments", "")[:PREVIEW_CHARACTERS]
        tool["got"] = tool.get("result", {}).get("text", "")[:PREVIEW_CHARACTERS]


def _answer(answer: Json, block: Block) -> Json:
    """Its tool calls have rows of their own, unless they were cut off."""
    id = f"event-{answer['event']}"
    parts = [part for index, part in enumerate(answer["parts"]) if index not in block.tools]
    said = {key: answer[key] for key in ("verified", "editedSince") if key in answer}
    has_row = bool(parts) or not answer["verified"]
    return answer | {
        "row": has_row and message_row(said | {"role": "assistant", "parts": parts}, id),
        "others": [
            message_row({"role": f"choice {n}", "verified": True, "parts": choice["parts"]}, f"{id}-{n}")
            | {"tone": "assistant"}
            for n, choice in enumerate(answer.get("otherChoices", ()), 2)
        ],
        "is_usual": answer["status"] == "completed"
        and not answer.get("pending")
        and (has_row or block.tools),
    }


def _add_headings(blocks: list[Block], conversation: Json, turns: dict[int, Json], is_picked: bool) -> None:
    traces = {trace["id"]: trace for trace in conversation["traces"]}
    firsts = {card.get("modelTraceId"): card["position"] for card in reversed(conversation["calls"])}
    previous: Json = {}
    for block in blocks:
        card = block.card
        id = card.get("modelTraceId")
        if id != previous.get("modelTraceId") and id in traces and len(traces) > 1:
            is_start = firsts[id] == card["position"]
            inherited = traces[id]["inherited"] if is_start else []
            block.trace = traces[id] | {
                "is_start": is_start,
                "inherited": [message_row(m, f"carried-{card['position']}-{m['index']}") for m in inherited],
                "open": is_picked or len(inherited) <= MAX_OPEN_INHERITED,
            }
        if block.trace or card["turn"] != previous.get("turn"):
            block.turn = turns.get(card["turn"], {}) | {"turn": card["turn"], "goes_on": card["round"] > 1}
        previous = card
