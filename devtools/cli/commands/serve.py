from pathlib import Path
from typing import Any

import click

from devtools.cli import options


@click.command("serve")
@options.server(default_port=8700)
@options.store
def command(host: str, port: int, keys: dict[str, Any], data_dir: Path | None, database: str | None) -> None:
    """Serve the dashboard alone, on a data folder or database."""
    from devtools.cli import site
    from devtools.cli.server import DashboardServer

    DashboardServer(site.application(data_dir, database, keys), host, port).serve()
