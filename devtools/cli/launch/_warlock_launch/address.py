"""Says where the dashboard is, going by the server's own command line."""

import os
import re
import sys

_SERVERS = re.compile(r"\b(runserver\w*|gunicorn|uvicorn|daphne|hypercorn|granian)\b")
_ADDRESS = re.compile(r"(?:(?P<host>[\w.-]+|\[[\da-f:]+\]):|:)?(?P<port>\d+)")
_OPTION = re.compile(r"(?:^| )(?:--bind|--host|--port|-b|-p)[ =]?(\S+)")
_EVERY_ADDRESS = ("0", "0.0.0.0", "::", "[::]")


def greeting() -> str:
    import shlex

    from traces import conf

    config = conf.current()
    if url := server_url():
        return f"Warlock dashboard: {url}{config.path}"
    store = "--database URL" if config.database else f"--data-dir {shlex.quote(str(config.data_dir))}"
    return f"Warlock is on. Its dashboard is at {config.path} on the project's server, or run: warlock serve {store}"


def server_name() -> str | None:
    program, *arguments = sys.argv or [""]
    folder, name = os.path.split(program)
    named = [os.path.basename(folder) if name == "__main__.py" else name, *arguments[:1]]
    return next((name for name in named if _SERVERS.fullmatch(name)), None)


def server_url() -> str | None:
    """None unless this process is a known server whose command line settles its address."""
    server, arguments = server_name(), sys.argv[1:]
    if server is None:
        return None
    if server.startswith("runserver"):
        return _url([argument for argument in arguments if _is_address(argument)])
    given = _OPTION.findall(" ".join(arguments))
    # Gunicorn may have its address in a file.
    if any(":/" in value or value.startswith("unix:") for value in given) or (
        server == "gunicorn" and not given
    ):
        return None
    return _url(given)


def _is_address(argument: str) -> bool:
    return bool(_ADDRESS.fullmatch(argument)) and len(argument) > 1  # A single digit is a verbosity.


def _url(addresses: list[str]) -> str:
    host, port = "127.0.0.1", "8000"
    for address in addresses:
        if found := _ADDRESS.fullmatch(address):
            host, port = found["host"] or host, found["port"]
        else:
            host = f"[{address}]" if ":" in address else address
    return f"http://{'127.0.0.1' if host in _EVERY_ADDRESS else host}:{port}"
