from pathlib import Path
from typing import Any

import click

from devtools.cli import options


@click.command("proxy")
@click.option("--to", required=True, metavar="URL", help="The upstream, such as https://api.anthropic.com.")
@options.server(default_port=8701)
@options.store
def command(
    to: str, host: str, port: int, keys: dict[str, Any], data_dir: Path | None, database: str | None
) -> None:
    """Record the model calls of any program, through a proxy.

    Give the program the proxy's address in place of URL. Requests and answers pass unchanged, and no key is
    stored. The dashboard is on the same port.
    """
    from devtools.cli.proxy.upstream import Upstream

    try:
        upstream = Upstream(to)
    except ValueError as fix:
        raise click.BadParameter(str(fix), param_hint="--to") from None
    if upstream.is_local_port(port):
        raise click.BadParameter("That is the proxy's own address. Choose another --port.", param_hint="--to")

    from devtools.cli import site
    from devtools.cli.proxy.server import ProxyServer

    ProxyServer(site.application(data_dir, database, keys), host, port, upstream).serve()
