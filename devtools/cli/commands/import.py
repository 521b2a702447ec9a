from pathlib import Path
from typing import BinaryIO

import click

from devtools.cli import options, stores
from devtools.cli.terminal import Failure


@click.command("import")
@click.argument("file", type=click.File("rb"))
@options.store
def command(file: BinaryIO, data_dir: Path | None, database: str | None) -> None:
    """Store an exported conversation, and print its id.

    FILE may be - for standard input. A broken, oversized or repeated import changes nothing.
    """
    stores.configure("tool", data_dir, database)
    from traces.store.log import transfer
    from traces.transcript.exports import MAX_IMPORT_BYTES, ImportRefused

    try:
        id, is_new = transfer.import_conversation(file.read(MAX_IMPORT_BYTES + 1))
    except ImportRefused as refusal:
        raise Failure(f"{refusal} Nothing was changed.") from None
    click.echo(id)
    if is_new:
        click.echo(f"Imported into {stores.describe()}.", err=True)
        _warn_of_damage(id)
    else:
        click.echo("This conversation is already stored. Nothing was changed.", err=True)


def _warn_of_damage(id: str) -> None:
    from traces.store.log import rows
    from traces.transcript import events
    from traces.transcript.sent import hash_of

    payloads = (event.payload for event in events.decode_lines(rows.stored_events(id)))
    damage = {
        "Events that this Warlock cannot read": sum(isinstance(one, events.Unreadable) for one in payloads),
        "Bodies that fail their hash": sum(
            hash_of(body) != hash for hash, body in rows.held_bodies(id).items()
        ),
    }
    for what, count in damage.items():
        if count:
            click.echo(f"{what}: {count:,}. They are kept, and marked in the transcript.", err=True)
