"""The provider's HTTP/1.1 server."""

import contextlib
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from example.provider.answers import Answer
from example.provider.replies import Received, Reply
from example.provider.wire import compress, render

Script = Callable[[Received], Answer | Reply]

DEFAULT_ANSWER = Answer("Hello from the scripted provider.")
POLL_SECONDS = 0.01


class ScriptedProvider(ThreadingHTTPServer):
    """Listens on a free loopback port. Replies from its queue, and from `script` once that is empty."""

    request_queue_size = 256

    def __init__(self, script: Script = lambda request: DEFAULT_ANSWER, *, remember: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = self._first_script = script
        self.received: list[Received] = []
        self._remember = remember
        self._queue: deque[Answer | Reply | Script] = deque()

    def start(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), name="provider", daemon=True).start()
        return self

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def queue(self, *replies: Answer | Reply | Script) -> None:
        """Use each of these for one request, in order."""
        self._queue.extend(replies)

    def reset(self) -> None:
        self._queue.clear()
        self.received = []
        self.script = self._first_script

    def reply_to(self, request: Received) -> Reply:
        if self._remember:
            self.received.append(request)
        try:
            step = self._queue.popleft()
        except IndexError:
            step = self.script
        reply = step(request) if callable(step) else step
        return render(reply, request) if isinstance(reply, Answer) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedProvider

    def handle(self) -> None:
        # Clients drop kept-alive connections whenever they like.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the console to the app's own lines."""

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.command, self.path, headers, b"".join(self._read_body()))
        try:
            self._send(self.server.reply_to(request))
        except ConnectionError:
            request.abandoned.set()
            raise

    do_DELETE = do_GET = do_HEAD = do_OPTIONS = do_PATCH = do_PUT = do_POST

    def _read_body(self) -> Iterator[bytes]:
        if self.headers.get("Transfer-Encoding") != "chunked":
            yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def _send(self, reply: Reply) -> None:
        framing, chunks, end = _frame(reply)
        time.sleep(reply.latency)
        if not self._may_go_on(reply, sent=0):
            return
        self._send_headers(reply, framing)
        if self.command == "HEAD":
            return
        for sent, chunk in enumerate(chunks, start=1):
            self.wfile.write(chunk)
            if not self._may_go_on(reply, sent):
                return
            if reply.delay and sent < len(chunks):
                time.sleep(reply.delay)
        self.wfile.write(end)

    def _send_headers(self, reply: Reply, framing: dict[str, str]) -> None:
        self.send_response_only(reply.status)
        encoding = {"Content-Encoding": reply.encoding} if reply.encoding else {}
        headers = {"Content-Type": reply.content_type, **framing, **encoding, **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _may_go_on(self, reply: Reply, sent: int) -> bool:
        while sent == reply.pause_after and not reply.resume.wait(POLL_SECONDS):
            readable, _, _ = select.select([self.connection], [], [], 0)
            if readable and not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError
        if sent == reply.cut_after:
            self.close_connection = True
        return sent != reply.cut_after


def _frame(reply: Reply) -> tuple[dict[str, str], list[bytes], bytes]:
    """Return the framing header, the pieces to write, and the bytes that end the body."""
    chunks = [reply.body] if isinstance(reply.body, bytes) else reply.body
    if reply.encoding:
        chunks = compress(chunks, reply.encoding)
    if isinstance(reply.body, bytes):
        body = b"".join(chunks)
        return {"Content-Length": str(len(body))}, [body], b""
    framed = [b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks if chunk]
    return {"Transfer-Encoding": "chunked"}, framed, b"0\r\n\r\n"
