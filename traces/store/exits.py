"""The ways in which a process ends without running `atexit`."""

import atexit
import signal
import sys
import threading
from collections.abc import Callable


def call_at_exit(callback: Callable[[], None]) -> None:
    atexit.register(callback)
    # The children of these two leave through os._exit, but run their own finalizers first.
    for name in ("multiprocessing.util", "billiard.util"):
        if module := sys.modules.get(name):
            module.Finalize(None, callback, exitpriority=0)
    if _is_pool_worker() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda *_: _call_then_terminate(callback))


def _is_pool_worker() -> bool:
    """Leaving `with Pool()` sends SIGTERM to each worker the moment that the last result is in."""
    process = sys.modules.get("multiprocessing.process")
    is_daemon_child = process is not None and process.current_process().daemon
    return bool(is_daemon_child) and threading.current_thread() is threading.main_thread()


def _call_then_terminate(callback: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The signal may have interrupted code that holds a lock which the callback needs.
    thread = threading.Thread(target=callback, daemon=True)
    thread.start()
    thread.join(5)
    signal.raise_signal(signal.SIGTERM)
