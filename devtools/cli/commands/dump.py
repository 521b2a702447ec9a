import sys
from pathlib import Path

import click

from devtools.cli import conversations, options, stores


@click.command("dump")
@conversations.arguments
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="List N, not 50.")
@options.store
def command(id: str | None, latest: bool, limit: int, data_dir: Path | None, database: str | None) -> None:
    """List conversations, or print one's transcript.

    ID is one from the list, or a session id. Nothing is changed, and the app may be recording.
    """
    stores.configure("reader", data_dir, database)
    from devtools.cli.dump import listing, transcript
    from traces.store.connection import session

    with session():
        lines = (
            conversations.read(id, latest, transcript.lines)
            if id is not None or latest
            else listing.lines(limit)
        )
    encoding = sys.stdout.encoding
    click.echo("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))
