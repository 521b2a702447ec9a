"""RQ runs each job in a work horse: a process that leaves through `os._exit`, and so calls no exit handler."""

import functools
from types import ModuleType
from typing import Any

from traces.store.writer import writer


def attach(module: ModuleType) -> None:
    owner = next(base for base in module.Worker.__mro__ if "perform_job" in vars(base))
    perform_job = owner.perform_job

    @functools.wraps(perform_job)
    def drained(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return perform_job(self, *args, **kwargs)
        finally:
            if getattr(self, "is_horse", False):
                writer.drain()

    owner.perform_job = drained
