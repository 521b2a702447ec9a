from tests.support.processes import run_script

REPORT = """
import sys
sys.path[:0] = [sys.argv[1], sys.argv[1] + "/site-packages"]
from traces.store import status
assert not {"agents", "langchain_core", "pydantic_ai"} & set(sys.modules)
import agents.run, langchain_core.callbacks.manager, pydantic_ai
import langchain, langgraph, litellm, channels
print(*sorted(status.current().hooks_off))
"""


FILES = [
    "agents/run.py",  # apps of the project's own
    "channels/models.py",
    "site-packages/langchain_core/callbacks/manager.py",  # whose functions are gone
    "site-packages/pydantic_ai/agent.py",
    "site-packages/langgraph/renamed.py",
    "site-packages/litellm/messages/dispatch.py",  # there, and not yet imported
    "site-packages/langchain/agents.py",  # too old to have approvals
]


def test_a_changed_or_renamed_module_is_named_but_an_app_or_an_older_version_is_not(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        for folder in (tmp_path / name).relative_to(tmp_path).parents[:-1]:
            (tmp_path / folder / "__init__.py").touch()
    (about := tmp_path / "site-packages/langchain-0.3.27.dist-info").mkdir()
    (about / "METADATA").write_text("Name: langchain\nVersion: 0.3.27\n")
    assert run_script(REPORT, str(tmp_path)).stdout.split() == ["langchain_core", "langgraph", "pydantic_ai"]
