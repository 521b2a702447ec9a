"""A conversation's summary, and what the next event needs to know. Folded from its events, one at a time."""

from msgspec import Struct

from traces.runs.usage import Usage, add_up
from traces.shapes import Status
from traces.transcript import events
from traces.transcript.events import Payload

MAX_REMEMBERED = 8  # traces and threads
MAX_MODELS = 20
MAX_FINDING_KINDS = 12
MAX_KIND_LENGTH = 40
MAX_WAITING_TOOLS = 500
MAX_ABANDONED_TOOLS = 32  # whose turn has ended, but whose result may yet come


class Stretch(Struct, array_like=True):
    """A model trace."""

    id: str
    model: str | None
    opened_at: float


class Tip(Struct, array_like=True):
    """The latest call of a thread. Side calls and nested agents make threads within one session."""

    call: str
    answer_key: int | None = None


class OpenTurn(Struct, array_like=True):
    trace: str
    rounds: int = 0
    call: str = ""  # the latest
    run: str | None = None
    status: Status = "incomplete"  # of that call
    waits: bool = False


class Ask(Struct, array_like=True):
    """A tool that was called, and whose result no model has been sent."""

    trace: str
    call: str
    part: int
    name: str
    id: str | None
    consent: str | None = None
    ran: bool = False


class Head(Struct, omit_defaults=True):
    id: str
    session_id: str | None = None
    title: str | None = None
    started_at: float | None = None
    updated_at: float | None = None
    received_at: float | None = None  # of the latest reported call
    trace_count: int = 0
    turn_count: int = 0
    call_count: int = 0
    models: list[str] = []
    has_more_models: bool = False
    status: Status | None = None  # of the latest call, or of the turn that it ended
    usage: Usage | None = None
    unpriced: int = 0
    run: str | None = None  # of the latest call
    request_id: str | None = None
    traces: list[Stretch] = []
    tips: list[Tip] = []
    turns: dict[int, OpenTurn] = {}
    asks: list[Ask] = []
    findings: dict[str, int] = {}  # how many of each kind

    def apply(self, trace: str | None, at: float | None, payload: Payload) -> None:
        if at is not None:
            self.started_at, self.updated_at = min(self.started_at or at, at), max(self.updated_at or at, at)
        if isinstance(payload, events.Request):
            self._request(trace or "", payload)
        elif isinstance(payload, events.Answered):
            self._answer(payload)
        elif isinstance(payload, events.TurnStarted):
            self.turn_count += 1
            self.turns[payload.turn] = OpenTurn(trace or "")
        elif isinstance(payload, events.TurnEnded):
            self._end(payload)
        elif isinstance(payload, events.TraceOpened):
            self._open(Stretch(trace or "", payload.model, at or 0), payload.session_id)
        elif isinstance(payload, events.ToolEvent):
            self._tool(trace or "", payload)

    def turn_of(self, call: str | None) -> int | None:
        """The open turn whose latest round is that call."""
        return next((number for number, turn in reversed(self.turns.items()) if turn.call == call), None)

    def waiting_for(self, number: int | None) -> str | None:
        """What an open turn lacks: `consent`, `tool-results`, or an `answer` that is pending or being retried."""
        if number is None or number not in self.turns:
            return None
        consents = [ask.consent for ask in self.asks if ask.call == self.turns[number].call]
        return "consent" if "requested" in consents else "tool-results" if consents else "answer"

    def is_tip(self, call: str) -> bool:
        return any(tip.call == call for tip in self.tips)

    def _end(self, ending: events.TurnEnded) -> None:
        turn = self.turns.pop(ending.turn, None)
        if turn and self.tips and turn.call == self.tips[-1].call:
            self.status = ending.status
        if len(self.asks) > MAX_ABANDONED_TOOLS:
            waiting = {turn.call for turn in self.turns.values()}
            older, newest = self.asks[:-MAX_ABANDONED_TOOLS], self.asks[-MAX_ABANDONED_TOOLS:]
            self.asks = [ask for ask in older if ask.call in waiting] + newest

    def _open(self, stretch: Stretch, session_id: str | None) -> None:
        self.session_id = self.session_id or session_id
        self.trace_count += 1
        self.traces = sorted([*self.traces, stretch], key=lambda trace: trace.opened_at)[-MAX_REMEMBERED:]
        if stretch.model and stretch.model not in self.models:
            if len(self.models) < MAX_MODELS:
                self.models.append(stretch.model)
            else:
                self.has_more_models = True

    def _request(self, trace: str, request: events.Request) -> None:
        self.call_count += 1
        self.received_at = request.received_at or self.received_at
        self.run, self.request_id = request.run, request.request_id
        others = [tip for tip in self.tips if tip.call != request.base]
        self.tips = [*others, Tip(request.call)][-MAX_REMEMBERED:]
        if request.turn in self.turns:
            self.turns[request.turn] = OpenTurn(trace, request.round, request.call, request.run)

    def _answer(self, answer: events.Answered) -> None:
        self.status = answer.status
        for kind in (str(finding.get("kind"))[:MAX_KIND_LENGTH] for finding in answer.findings):
            if kind in self.findings or len(self.findings) < MAX_FINDING_KINDS:
                self.findings[kind] = self.findings.get(kind, 0) + 1
        if answer.usage:
            self.usage = add_up([self.usage, answer.usage]) if self.usage else answer.usage
        is_pending = answer.waits and answer.status == "incomplete"  # Its figures come with a later fetch.
        is_refused = answer.status == "failed" and answer.time_to_first_token is None
        broke_off = answer.status in ("cancelled", "failed")  # and so has its opening counts at best
        if not (is_pending or (is_refused and not answer.usage)):
            self.unpriced += broke_off or answer.cost_partial or not (answer.usage and answer.usage.cost)
        for tip in self.tips:
            if tip.call == answer.call and answer.keys:
                tip.answer_key = answer.keys[0]
        if (number := self.turn_of(answer.call)) is not None:
            self.turns[number].status, self.turns[number].waits = answer.status, answer.waits

    def _tool(self, trace: str, event: events.ToolEvent) -> None:
        if isinstance(event, events.ToolCalled):
            self.asks.append(Ask(trace, event.call, event.part, event.name, event.id))
            del self.asks[:-MAX_WAITING_TOOLS]
            return
        for ask in [ask for ask in self.asks if ask.call == event.call and ask.part == event.part]:
            if isinstance(event, events.Consent):
                ask.consent = event.decision
            elif isinstance(event, events.ToolRan):
                ask.ran = True
            else:
                self.asks.remove(ask)
