"""The async ORM runs on a thread whose stack has none of the app's lines, so this notes who awaited it."""

import functools
from typing import Any

from asgiref.sync import SyncToAsync

from devtools.copies.origin import awaited_at, origin
from traces.context import current_scope


def attach() -> None:
    call: Any = SyncToAsync.__call__

    @functools.wraps(call)
    async def noting_the_caller(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if current_scope.get() is None:
            return await call(self, *args, **kwargs)
        before = awaited_at.get()
        awaited_at.set(origin())
        try:
            return await call(self, *args, **kwargs)
        finally:
            awaited_at.set(before)

    SyncToAsync.__call__ = noting_the_caller  # type: ignore[method-assign,assignment]
