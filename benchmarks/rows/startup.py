"""What a tool adds to a restart, which `runserver` does at every save. Its store already exists."""

from collections import Counter, defaultdict
from dataclasses import replace

from benchmarks.inputs import Inputs
from benchmarks.lab import BASELINES, SETUPS

ROUNDS = 5
PEERS = ("orbit", "openinference")


def first_request_and_call(lab, result):
    result.title = "Start-up through first request and call"
    tools = lab.chosen(*BASELINES, "warlock", *PEERS)
    folders, sinks = {tool: lab.folder(tool) for tool in tools}, {tool: lab.sink(tool) for tool in tools}
    setups = {tool: (SETUPS[tool], str(folders[tool]), sinks[tool] and sinks[tool].url) for tool in tools}
    for tool in tools:
        with lab.blank_worker(tool, folders[tool]) as worker:
            worker.ask("site.start", *setups[tool])
            worker.ask("site.migrate")
            worker.ask("site.recorded")
    inputs, samples, sent, rounds = Inputs(), defaultdict(list), Counter(), lab.samples(ROUNDS)
    for left in reversed(range(rounds)):
        request, call = inputs.json_request(lab.size(3)), tuple(inputs.call(1, lab.size(200), lab.size(40)))
        sent += inputs.tally()
        for tool in inputs.random.sample(tools, len(tools)):
            with lab.blank_worker(tool, folders[tool], sinks[tool]) as worker:
                samples[tool].append(worker.ask("work.start_up", setups[tool], request, call))
                if not left:
                    result.check(tool, sent, worker.recorded())
    result.add_differences({tool: samples[tool] for tool in tools})
    peers = [figure for tool, figure in result.of("wait").items() if tool in PEERS]
    name, total = " + ".join(peer.tool for peer in peers), sum(peer.value for peer in peers)
    result.beat("wait", 2, against=replace(peers[0], tool=name, value=total) if peers else None)
