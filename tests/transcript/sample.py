"""One conversation that has every kind of event. The version 1 fixtures are made from it."""

import traces
from example.provider import Answer, ToolCall
from tests.transcript.chats import WEATHER, Chat

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="


def hold_sample(provider, client):
    talk = Chat(
        provider, client, traces.section("Be brief.", origin="project", label="style"), tools=[WEATHER]
    )
    with traces.run("forecast", session_id="sample"):
        asked = talk.say("Weather in Oslo?", Answer("", tool_calls=[ToolCall("weather", {"city": "Oslo"})]))
        traces.consent(asked.id, "approved")
        with traces.tool("weather", origin="mcp:met", call_id=asked.id):
            pass
        talk.give(asked, "-3 °C", "It is cold in Oslo.")
        traces.compaction(applied=True, input_tokens=900, counting="estimate", replaced=(2, 3))
        del talk.messages[2:4]
        picture = [{"type": "text", "text": "And here?"}, {"type": "image_url", "image_url": {"url": PIXEL}}]
        talk.say(picture, Answer("Too dark to", finish="length"), model="gpt-b")
