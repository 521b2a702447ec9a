import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from devtools.recording import record
from traces.context import current_scope


def test_work_for_another_interpreter_is_handed_over_as_it_is(warlock, monkeypatch):
    class InterpreterPoolExecutor(ThreadPoolExecutor):
        """Stands in for that of Python 3.14."""

    module = SimpleNamespace(InterpreterPoolExecutor=InterpreterPoolExecutor)
    monkeypatch.setitem(sys.modules, "concurrent.futures.interpreter", module)
    with record("job", "sums") as job, InterpreterPoolExecutor() as isolated, ThreadPoolExecutor() as threads:
        assert isolated.submit(current_scope.get).result() is None
        assert threads.submit(current_scope.get).result() is job
