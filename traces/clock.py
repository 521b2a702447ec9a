"""The clock for Warlock's own deadlines, which must pass even while the app's tests freeze time."""

import functools
import time

# freezegun replaces `time.monotonic` under every name that a module has for it, but not inside a partial.
steady = functools.partial(time.monotonic)
