"""Tells a process that is stuck from one that a busy machine keeps waiting."""

import os
import sys
from contextlib import suppress

import psutil

_KEPT_WAITING = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Chances:
    """Counts the time in which a process could have done what is expected of it."""

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._used = self._cpu_time()

    def within(self, seconds: float) -> float:
        """Of the `seconds` since the last call. While it waits for a core or a disk, only the CPU time that it got."""
        before, self._used = self._used, self._cpu_time()
        return min(seconds, max(self._used - before, seconds * self._unhindered()))

    def _cpu_time(self) -> float:
        return sum(self._process.cpu_times()[:2])

    def _unhindered(self) -> float:
        if self._process.status() == psutil.STATUS_STOPPED:
            return 1
        if sys.platform != "linux":
            # There a process counts as running while all its threads sleep.
            return (os.cpu_count() or 1) / max(os.getloadavg()[0], 1)
        for thread in self._process.threads():
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(thread.id).status() in _KEPT_WAITING:
                    return 0
        return 1
