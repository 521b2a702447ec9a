"""A scripted model provider on loopback, shared by the example and the tests. It needs no Django."""

from example.provider.answers import Answer, ToolCall, Usage
from example.provider.replies import Received, Reply, error, raw
from example.provider.server import ScriptedProvider

__all__ = ["Answer", "Received", "Reply", "ScriptedProvider", "ToolCall", "Usage", "error", "raw"]
