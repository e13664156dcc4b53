"""The machine that laneherd runs on: the processes of one soak, and the disk under its journal."""

import resource
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress

import psutil

from laneherd.deployments.daemon import Daemon

DISK = "64m"
SIZE_LIMIT = 2**16


class Laptop:
    def __init__(self, engine):
        self._engine = engine
        self._journal = engine.home.directory("journal")
        self._filler = self._journal / "filler"
        self._freeing = None
        self.is_full = False

    def __enter__(self):
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK}", "tmpfs", self._journal]
        self.has_own_disk = subprocess.run(mount, capture_output=True).returncode == 0
        return self

    def __exit__(self, *error):
        if self._freeing:
            self._freeing.cancel()
        self._filler.unlink(missing_ok=True)
        kill(self.processes())
        if self.has_own_disk:
            kept = shutil.copytree(self._journal, self._journal.with_suffix(".kept"))
            subprocess.run(["umount", "--lazy", self._journal], check=True)
            kept.replace(self._journal)

    def processes(self):
        """Only those of this soak have its throwaway home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == self._engine.env["HOME"]:
                    found.append(process)
        return found

    def running(self, word):
        """The programs that have this among their arguments."""
        return [process for process in self.processes() if any(word in each for each in command_line(process))]

    def daemon(self, name):
        """None while it is down."""
        with suppress(psutil.Error):
            return (pid := Daemon(self._engine.home, name).pid()) and psutil.Process(pid)
        return None

    def freeze(self, seconds):
        frozen = set()
        try:
            # Until nobody is left who could start another.
            while awake := set(self.processes()) - frozen:
                frozen |= awake
                _each(awake, psutil.Process.suspend)
            time.sleep(seconds)
        finally:
            _each(frozen, psutil.Process.resume)

    def fill_disk(self, seconds):
        """It returns at once, so that other faults can strike meanwhile."""
        self.await_room()
        self.is_full = True
        if self.has_own_disk:
            # SQLite would go on for a while in the room that its log already has.
            self._empty_the_log()
            with suppress(OSError), self._filler.open("wb", 0) as filler:
                while True:
                    filler.write(bytes(2**20))
        else:
            # An engine that is started meanwhile inherits it from the watchdog.
            _each(filter(None, map(self.daemon, ("watchdog", "engine"))), lambda process: _limit(process, SIZE_LIMIT))
        self._freeing = threading.Timer(seconds, self._free)
        self._freeing.start()

    def await_room(self):
        if self._freeing:
            self._freeing.join()

    def _empty_the_log(self):
        with closing(sqlite3.connect(self._engine.home.journal, timeout=30)) as journal:
            journal.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _free(self):
        self._filler.unlink(missing_ok=True)
        if not self.has_own_disk:
            # The engine's children have inherited it.
            _each(self.processes(), lambda process: _limit(process, resource.RLIM_INFINITY))
        self.is_full = False


def kill(processes):
    _each(processes, psutil.Process.kill)


def command_line(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def _limit(process, size):
    process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def _each(processes, act):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)
