"""Hooks around `fork`, which Windows lacks."""

import os
from collections.abc import Callable


def on_fork(**hooks: Callable[[], object]) -> None:
    """Takes the arguments of `os.register_at_fork`."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)
