"""OpenAI's own client over a transport that answers from memory, so that no socket adds noise."""

import functools

import httpx2

from benchmarks.host import site

# Never connected to. Warlock is told that it bills as OpenAI does, so that its pricing is measured too.
BASE_URL = "http://127.0.0.1/v1"


class Transport(httpx2.BaseTransport):
    content_type, chunks = "", ()

    def handle_request(self, request):
        headers = {
            "Content-Type": self.content_type,
            "X-Request-ID": "req_5f1c9a",
            "Openai-Version": "2020-10-01",
        }
        return httpx2.Response(200, headers=headers, stream=_Body(self.chunks))


class _Body(httpx2.SyncByteStream):
    def __init__(self, chunks):
        self._chunks = chunks

    def __iter__(self):
        return iter(self._chunks)


transport = Transport()
http = httpx2.Client(transport=transport)


@functools.cache
def client():
    return site.tool.openai().OpenAI(api_key="unused", base_url=BASE_URL, http_client=http)


def call(arguments, content_type, chunks):
    """Make one call, read all of the reply, and return its text."""
    transport.content_type, transport.chunks = content_type, chunks
    reply = client().chat.completions.create(**arguments)
    if arguments.get("stream"):
        return "".join(choice.delta.content or "" for chunk in reply for choice in chunk.choices)
    return reply.choices[0].message.content


def post(body):
    """A call without the SDK, which is quicker and looks the same on the wire."""
    return http.post(
        f"{BASE_URL}/chat/completions", content=body, headers={"Content-Type": "application/json"}
    ).content
