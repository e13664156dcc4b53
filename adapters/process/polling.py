"""Waits for something that gives no signal when it happens. It blocks, so the engine calls it in a thread."""

import time
from collections.abc import Callable


def poll_until(holds: Callable[[], object], seconds: float, every: float) -> bool:
    """False if it does not hold within `seconds`. It is asked at least once, and once more at the end."""
    give_up = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > give_up:
            return False
        time.sleep(every)
    return True
