"""Finds the conversation that a command's arguments mean."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from devtools.cli import stores
from devtools.cli.terminal import Failure

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def arguments(command: F) -> F:
    """Adds `id` and `latest`."""
    command = click.option("--latest", is_flag=True, help="The conversation that was last added to.")(command)
    return click.argument("id", required=False)(command)


def read(id: str | None, latest: bool, reader: Callable[[str], T | None]) -> T:
    """What `reader` gives for the latest conversation, or the one with this id or session id."""
    from traces.store.batch import storable
    from traces.store.log import conversations

    id = storable((id or "").strip())
    if bool(id) == latest:
        raise click.UsageError("Give either a conversation's id or --latest.")
    if id and (found := reader(id) or reader(id.lower())):
        return found
    for row in conversations.listing(1, session_id=id or None)["conversations"]:
        if found := reader(row["id"]):
            return found
    if latest:
        raise Failure(f"There are no conversations in {stores.describe()}.")
    raise Failure(f"There is no conversation {id!r} in {stores.describe()}. `warlock dump` lists them.")
