"""After SIGTERM, uvicorn raises the signal again and dies without running `atexit`."""

import functools
from types import ModuleType
from typing import Any

from traces.store.writer import writer


def attach(module: ModuleType) -> None:
    shutdown = module.Server.shutdown

    @functools.wraps(shutdown)
    async def shutdown_and_drain(*args: Any, **kwargs: Any) -> None:
        try:
            await shutdown(*args, **kwargs)
        finally:
            writer.flush(timeout=5)

    module.Server.shutdown = shutdown_and_drain
