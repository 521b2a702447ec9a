"""The `warlock` command."""

import importlib
import sys
from typing import Any

import click

from devtools import dependencies
from devtools.cli.terminal import Failure

# Each is a module in `commands`, which imports Django and its own dependencies only when it runs.
COMMANDS = ("run", "serve", "proxy", "dump", "export", "import", "mcp")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise Failure(dependencies.explain(error)) from error
        except Exception as error:
            # Not imported here, because that would load Django for every command.
            errors = sys.modules.get("traces.store.errors")
            if errors and isinstance(error, errors.StoreUnavailable | errors.Refused):
                raise Failure(str(error)) from error
            raise


@click.group(cls=_Commands, name="warlock", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="django-warlock")
def main() -> None:
    """See each request, the AI runs it caused, and what each model was shown."""
