from pathlib import Path

import click

from devtools.cli import conversations, options, stores
from devtools.cli.terminal import Failure, visible_json


@click.command("export")
@conversations.arguments
@click.option("-o", "--output", default="-", metavar="FILE", help="Write to FILE, not to standard output.")
@options.store
def command(id: str | None, latest: bool, output: str, data_dir: Path | None, database: str | None) -> None:
    """Write a conversation as self-contained JSON.

    ID is one from `warlock dump`, or a session id. The export holds prompts and answers.
    """
    stores.configure("reader", data_dir, database)
    from traces.store.log import transfer

    data = visible_json(conversations.read(id, latest, transfer.export).decode()).encode() + b"\n"
    if output == "-":
        click.echo(data, nl=False)
        return
    try:
        Path(output).expanduser().write_bytes(data)
    except OSError as error:
        raise Failure(f"Cannot write {output}: {error.strerror}.") from None
