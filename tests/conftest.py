"""Sets up Django with the host app. The fixtures are in tests/support; see tests/README.md."""

import atexit
import shutil
import tempfile

import django
import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support import environment  # noqa: E402

host_dir = tempfile.mkdtemp(prefix="warlock-host-")
atexit.register(shutil.rmtree, host_dir, ignore_errors=True)
environment.isolate(host_dir)
django.setup()

settings.register_profile("warlock", derandomize=True, deadline=None, database=None)
settings.load_profile("warlock")

pytest_plugins = [
    "tests.support.browser",
    "tests.support.example",
    "tests.support.host",
    "tests.support.node",
    "tests.support.packages",
    "tests.support.provider",
    "tests.support.services",
    "tests.support.shared_store",
    "tests.support.stores",
]
