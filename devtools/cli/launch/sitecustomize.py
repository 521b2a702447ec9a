"""`warlock run` puts this folder first on PYTHONPATH, so every Python that the command starts runs this file.

That Python may be old, and may lack Warlock. So the modules here use the standard library alone.
"""

import importlib
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))

try:
    if sys.version_info >= (3, 11):  # noqa: UP036
        importlib.import_module("_warlock_launch").start()
    else:
        sys.stderr.write(
            "Warlock is off: it needs Python 3.11 or later, and " + sys.executable + " is older.\n"
        )
finally:
    # Hand over to the sitecustomize that this one hid. Python ignores the ImportError if there is none.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    del sys.modules["sitecustomize"]
    importlib.import_module("sitecustomize")
