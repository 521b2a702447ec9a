from tests.support.processes import run_script

REPORT = """
import sys
sys.path.insert(0, sys.argv[1])
from traces.safety import broken_hooks
assert not {"agents", "langchain_core", "pydantic_ai"} & set(sys.modules)
import agents.run, langchain_core.callbacks.manager, pydantic_ai
print(*sorted(broken_hooks))
"""


def test_an_unknown_version_is_named_but_an_app_called_agents_is_not(tmp_path):
    for name in ("agents/run.py", "langchain_core/callbacks/manager.py", "pydantic_ai/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        (tmp_path / name.partition("/")[0] / "__init__.py").touch()
    assert run_script(REPORT, str(tmp_path)).stdout.split() == ["langchain_core", "pydantic_ai"]
