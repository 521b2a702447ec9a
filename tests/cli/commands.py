"""Runs `warlock` from the checkout, as its own process."""

import json
import sys
from contextlib import asynccontextmanager, contextmanager

from tests.support.processes import host_environment, run
from tests.support.servers import Server
from tests.support.waiting import free_port

WARLOCK = (sys.executable, "-m", "devtools.cli")


def warlock_command(*args, **options):
    return run(*WARLOCK, *args, **options)


@contextmanager
def listening(*args, program=WARLOCK, **options):
    """`warlock serve` or `warlock proxy` on a free port."""
    port = free_port()
    with Server(*program, *args, "--port", port, port=port, **options) as server:
        server.wait_for_output("Warlock dashboard:")
        yield server


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def store_options(warlock):
    """The options that name the `warlock` fixture's store."""
    database = warlock.keys.get("DATABASE")
    return ["--database", url_of(database)] if database else ["--data-dir", str(warlock.data_dir)]


def url_of(database):
    return "postgresql://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**database)


class Tools:
    def __init__(self, client):
        self.client = client

    async def ask(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    async def refusal(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def agent(*args, program=WARLOCK, cwd=None, **options):
    """The official MCP client, connected to `warlock mcp`."""
    from mcp import Client, StdioServerParameters, stdio_client

    command, *arguments = map(str, [*program, "mcp", *args])
    server = StdioServerParameters(command=command, args=arguments, env=host_environment(**options), cwd=cwd)
    async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
        yield Tools(client)
