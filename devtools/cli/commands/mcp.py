from importlib.util import find_spec
from pathlib import Path

import click

from devtools.cli import options, stores
from devtools.cli.terminal import missing_extra


@click.command("mcp")
@click.option(
    "--content",
    is_flag=True,
    help="Also give prompts, answers, HTTP bodies, SQL parameters, and the text of logs and errors. "
    "The agent may send them on to its provider.",
)
@options.store
def command(content: bool, data_dir: Path | None, database: str | None) -> None:
    """Let a coding agent read requests and runs, over MCP.

    The server speaks on standard input and output, and changes nothing.
    """
    if find_spec("mcp") is None:
        raise missing_extra("`warlock mcp`", "mcp")
    stores.configure("reader", data_dir, database)
    from devtools.cli.agent.server import build

    build(content).run()
