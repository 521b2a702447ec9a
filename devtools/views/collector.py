"""Keeps a page's short-lived objects from setting off a full garbage collection of the app's process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# More objects than the largest page has alive at once. The collector still runs if this many pile up.
RAISED_THRESHOLD = 200_000


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Objects that outlive two young collections count toward a full one, which stops every thread for long.

    Only the request that raised the threshold puts it back, and not if the app has set its own meanwhile.
    """
    threshold = gc.get_threshold()[0]
    if not 0 < threshold < RAISED_THRESHOLD:
        yield
        return
    gc.set_threshold(RAISED_THRESHOLD)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == RAISED_THRESHOLD:
            gc.set_threshold(threshold)
