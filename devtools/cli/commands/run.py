import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

import click

from devtools.cli import options, stores
from devtools.cli.terminal import Failure

LAUNCH_FOLDER = Path(__file__).resolve().parents[1] / "launch"


@click.command("run", context_settings={"allow_interspersed_args": False})
@options.keys(limits=True)
@options.store
@click.argument("argv", metavar="COMMAND [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(argv: tuple[str, ...], keys: dict[str, Any], data_dir: Path | None, database: str | None) -> None:
    """Run a Django project with Warlock, and no file edited.

    COMMAND may be a server, a worker or a script. Records go to the project's own .warlock folder, unless an
    option says otherwise.

    \b
        warlock run python manage.py runserver
        warlock run celery -A shop worker
    """
    plan = {
        "keys": keys | stores.location(data_dir, database),
        "pid": os.getpid(),
        "abi": sysconfig.get_config_var("EXT_SUFFIX"),
        "python": "{}.{}".format(*sys.version_info),
        "home": str(LAUNCH_FOLDER.parents[2]),
        "libraries": _libraries(),
    }
    path = os.pathsep.join(filter(None, [str(LAUNCH_FOLDER), os.environ.get("PYTHONPATH")]))
    try:
        _hand_over(argv, os.environ | {"PYTHONPATH": path, "WARLOCK_RUN": json.dumps(plan)})
    except (OSError, ValueError) as error:
        Failure(f"Cannot run {argv[0]!r}: {getattr(error, 'strerror', error)}.").show()
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)  # as shells do


def _hand_over(argv: tuple[str, ...], environment: dict[str, str]) -> NoReturn:
    """Signals, the terminal and the exit code become the command's own."""
    if sys.platform == "win32":  # No process can be replaced there. The console sends Ctrl-C to both.
        signal.signal(signal.SIGINT, lambda *_: None)
        # Left to itself, Windows would look beside this Python before it looks on PATH.
        sys.exit(subprocess.call([shutil.which(argv[0]) or argv[0], *argv[1:]], env=environment))
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(argv[0], argv, environment)


def _libraries() -> list[str]:
    """Where Warlock's dependencies are installed."""
    specs = filter(None, map(find_spec, ("channels", "msgspec")))
    return sorted({str(Path(spec.origin).parents[1]) for spec in specs if spec.origin})
