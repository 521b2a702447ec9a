"""The capped side of `benchmarks.limits`. The commands that it starts inherit the caps."""

import functools
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack, nullcontext

import traces
from benchmarks.host import site

WARLOCK = (sys.executable, "-m", "devtools.cli")

_server = None


def cap(memory_bytes, cpu_s):
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def usage():
    """CPU seconds and peak MB, of this process and of the commands that have ended."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_mb = max(site.peak_memory_mb(), ended.ru_maxrss * 1024 / 1e6)
    return site.cpu_seconds() + ended.ru_utime + ended.ru_stime, peak_mb


def _on_store(arguments):
    return [*WARLOCK, *map(str, arguments), "--data-dir", site.tool.store]


def command(*arguments):
    """The exit code, and the start of what it said on standard error."""
    done = subprocess.run(_on_store(arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return done.returncode, done.stderr[:2000]


def start_server(*arguments):
    global _server
    _server = subprocess.Popen(_on_store(arguments), stdout=subprocess.PIPE)
    _server.stdout.readline()


def stop_server():
    _server.send_signal(signal.SIGTERM)
    return _server.wait()


def ask_mcp(messages):
    """Send each line, and return the answer to the last."""
    with subprocess.Popen(
        _on_store(["mcp", "--content"]), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        for message in messages:
            print(message, file=server.stdin, flush=True)
            answer = server.stdout.readline() if '"id"' in message[:40] else ""
    return answer


def call(body, status, chunks, encoding, session_id=None):
    """A model call, whose response the app reads without decompressing it."""
    import httpx2

    from benchmarks.host import model

    def respond(request):
        return httpx2.Response(status, headers={"Content-Encoding": encoding}, content=iter(chunks))

    with (
        traces.run("chat", session_id=session_id) if session_id else nullcontext(),
        httpx2.Client(transport=httpx2.MockTransport(respond)) as client,
        client.stream("POST", f"{model.BASE_URL}/chat/completions", content=body) as response,
    ):
        if list(response.iter_raw()) != chunks:
            raise RuntimeError("The app was given other bytes.")


def collect(spans=0, depth=0, trace_id="collected", **members):
    root = {"name": "leaf", "children": [{"name": "step", "type": "tool"}] * spans, **members}
    root = functools.reduce(lambda inner, _: {"name": "level", "children": [inner]}, range(depth), root)
    traces.collect({"traceId": trace_id, "root": root})


def collect_with(members):
    collect(**members)


def run(tools=0, depth=0, levels=0):
    """`levels` is the nesting of an attribute."""
    nested = functools.reduce(lambda inner, _: [inner], range(levels), "core")
    with ExitStack() as runs:
        for _ in range(depth + 1):
            runs.enter_context(traces.run("level", attributes={"nested": nested}))
        for _ in range(tools):
            with traces.tool("step"):
                pass
