"""Measuring the engine and the server at rest. A flow run in flight holds more descriptors than a leak would add."""

from contextlib import suppress

import psutil

from soak.checks import Sample

NAMES = ("engine", "server")
QUIET_LOOKS = 12
"""A second apart, with no event between them. That is longer than a lane waits for the watcher."""


class Gauge:
    def __init__(self, laptop, owner, rests):
        self._laptop, self._owner, self._rests = laptop, owner, list(rests)
        self._looks, self._events = [], 0
        self.samples = {name: [] for name in NAMES if rests}
        self._hold_approvals()

    def look(self, merged, events):
        if merged < self._owner.allowance:
            return
        if events != self._events:
            self._looks, self._events = [], events
        processes = [self._laptop.daemon(name) for name in NAMES]
        with suppress(psutil.Error):
            if all(process and process.status() != psutil.STATUS_STOPPED for process in processes):
                self._looks.append([(each.pid, each.memory_info().rss / 1e6, each.num_fds()) for each in processes])
        if len(self._looks) == QUIET_LOOKS:
            for name, looks in zip(NAMES, zip(*self._looks, strict=True), strict=True):
                pids, megabytes, descriptors = zip(*looks, strict=True)
                self.samples[name].append(Sample(pids[0], merged, min(megabytes), min(descriptors)))
            self._looks = []
            self._hold_approvals()

    def _hold_approvals(self):
        self._owner.allowance = self._rests.pop(0) if self._rests else float("inf")
