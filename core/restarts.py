"""When the engine or its server counts as hung, when the engine is started again, and when that is given up."""

from collections.abc import Sequence

HANG = 15
"""Seconds in which an engine could have given a sign of life, and has not."""
HANG_AT_THE_START = 120
SERVER_HANG = 60
"""Seconds in which Prefect's server could have answered, and has not."""
SERVER_HANG_AT_THE_START = 300
STALL = 300
"""Seconds after which chat hears of an engine that has not come back, though it is still tried."""
LOOPS = ((5, 60), (10, 900))
"""So many crashes within so many seconds are a crash loop."""
AFTER_AN_OBSTACLE = 5
"""The pause after a start that has found no room on the disk, or no shared server."""
_LONGEST_PAUSE = 4


def crash_loop(crashes: Sequence[float]) -> str | None:
    """The bound that the latest of these times has reached."""
    for count, seconds in LOOPS:
        if len(crashes) >= count and crashes[-1] - crashes[-count] <= seconds:
            return f"{count} times within {'a minute' if seconds == 60 else f'{seconds // 60} minutes'}"
    return None


def pause_after(crashes: Sequence[float]) -> float:
    """None after a single crash, and longer with each other one of the last minute."""
    return min(sum(crashes[-1] - each <= 60 for each in crashes[:-1]), _LONGEST_PAUSE)
