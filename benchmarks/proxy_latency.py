"""What `warlock proxy` adds to the time to first token: python -m benchmarks.proxy_latency"""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time

from example.provider import ScriptedProvider

ROUNDS = 300
PAUSE_S = 0.02  # A client thinks between calls, and the proxy stores the last one meanwhile.


def first_token_ms(connection: http.client.HTTPConnection, body: bytes) -> float:
    started = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    while b"Hello" not in response.readline():
        pass
    elapsed = time.perf_counter() - started
    response.read()
    return elapsed * 1000


def compare(ports: list[int], messages: int) -> str:
    connections = [http.client.HTTPConnection("127.0.0.1", port) for port in ports]
    added = []
    for _ in range(ROUNDS):
        history = [{"role": "user", "content": os.urandom(500).hex()} for _ in range(messages)]
        body = json.dumps({"model": "gpt-4o", "messages": history, "stream": True}).encode()
        times = []
        for connection in connections:
            time.sleep(PAUSE_S)
            times.append(first_token_ms(connection, body))
        added.append(times[1] - times[0])
    percentiles = statistics.quantiles(added, n=100)
    return f"{messages} KB request: adds {percentiles[49]:.2f} ms (median), {percentiles[94]:.2f} ms (p95)"


def main() -> None:
    with ScriptedProvider(remember=False) as provider, tempfile.TemporaryDirectory() as folder:
        options = ["--to", provider.url, "--port", "0", "--data-dir", folder]
        command = [sys.executable, "-m", "devtools.cli", "proxy", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                port = int(re.findall(r":(\d+)", proxy.stdout.readline())[0])
                for messages in (1, 80):
                    print(compare([provider.server_port, port], messages))
            finally:
                proxy.terminate()


if __name__ == "__main__":
    main()
