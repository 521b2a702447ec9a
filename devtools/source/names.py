"""Short names for call sites."""

import os
import re

from traces import conf

KEPT_PARTS = 3


def short(site: str) -> str:
    """A `file:line` from the project's folder. Elsewhere, its last few folders."""
    root = os.path.join(conf.current().base_dir, "")
    if site.startswith(root):
        return site.removeprefix(root)
    parts = re.split(r"[/\\]", site)
    return site if len(parts) <= KEPT_PARTS + 1 else "/".join(["…", *parts[-KEPT_PARTS:]])
