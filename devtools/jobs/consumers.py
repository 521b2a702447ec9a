"""Each message that a Channels consumer handles."""

import functools
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

from devtools import recording
from traces.safety import guarded

Dispatch = Callable[[dict[str, Any]], Awaitable[None]]


@guarded
def _start(dispatch: Any, message: dict[str, Any]) -> recording.Recording | None:
    # A synchronous consumer's method comes as a partial, bound by `database_sync_to_async`.
    consumer = (
        dispatch.args[0] if isinstance(dispatch, functools.partial) else getattr(dispatch, "__self__", None)
    )
    scope = getattr(consumer, "scope", {})
    attributes = {name: scope[name] for name in ("type", "path", "channel") if name in scope}
    return recording.start(
        "message", f"{type(consumer).__name__} · {message.get('type')}", attributes=attributes
    )


def attach(consumer: ModuleType) -> None:
    dispatch_all, stop = consumer.await_many_dispatch, consumer.StopConsumer

    async def handle(dispatch: Dispatch, message: dict[str, Any]) -> None:
        with recording.running(job := _start(dispatch, message)):
            try:
                await dispatch(message)
            except stop:  # how a consumer says that it is done
                if job:
                    job.finish()
                raise

    @functools.wraps(dispatch_all)
    def dispatch_recorded(sources: object, dispatch: Dispatch, *args: Any, **kwargs: Any) -> Any:
        return dispatch_all(sources, functools.partial(handle, dispatch), *args, **kwargs)

    vars(consumer)["await_many_dispatch"] = dispatch_recorded
