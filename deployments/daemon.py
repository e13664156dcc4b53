"""A detached process of this user's. It is alive for as long as it holds its lock, whatever became of its pid.

The lock's file has the pid, and then a note. Both are overwritten in place, which a full disk allows.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..adapters.process.polling import poll_until
from ..adapters.system.home import Home

GRACE = 15
_PID, _NOTE = 16, 1000
"""Their widths in bytes."""
_MODULES = {
    "server": "uvicorn",
    "engine": "laneherd.ui.engine_main",
    "watchdog": "laneherd.deployments.watchdog",
    "alarm": "laneherd.deployments.alarm",
}


@contextmanager
def start_lock(home: Home, wait: bool = True) -> Generator[None]:
    """Held by whoever starts or stops a daemon. Without `wait`, raises BlockingIOError while another holds it."""
    with home.lock("start").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


class Daemon(NamedTuple):
    home: Home
    name: str

    @property
    def log(self) -> Path:
        return self.home.log(self.name)

    def pid(self) -> int | None:
        """None when it is not running."""
        return int(self._read()[:_PID].strip() or 0) or None

    def note(self) -> str:
        """What it has to say while it runs."""
        return self._read()[_PID:].decode(errors="replace").strip()

    def leave_note(self, text: str) -> None:
        with suppress(OSError), self._lock.open("r+b", 0) as lock:
            os.pwrite(lock.fileno(), text.encode(errors="replace")[:_NOTE].ljust(_NOTE), _PID)

    def reserve_room(self) -> None:
        """From then on it can be started on a full disk."""
        self.log.touch()
        with self.home.lock(self.name).open("ab") as lock:
            lock.write(b" " * (_PID + _NOTE - lock.tell()))

    def start(
        self, env: Mapping[str, str], args: Sequence[str] = (), link: socket.socket | None = None
    ) -> subprocess.Popen[bytes]:
        """The caller holds the start lock, and has seen that it is not running. The last argument names `link`."""
        boot = [sys.executable, "-P", "-m", "laneherd.deployments.boot", _MODULES[self.name]]
        passed = [link.fileno()] if link else []
        self.reserve_room()
        with self._lock.open("r+b", 0) as lock, self.log.open("ab") as log:
            lock.write(b" " * (_PID + _NOTE))
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [*boot, *args, *map(str, passed)],
                cwd=self.home.path,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno(), *passed],
                start_new_session=True,
            )
            os.pwrite(lock.fileno(), b"%d" % process.pid, 0)
        threading.Thread(target=process.wait, daemon=True).start()
        return process

    def stop(self) -> int | None:
        """Returns the pid that it had, once it has ended."""
        if pid := self.pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
                while not poll_until(lambda: self.pid() != pid, GRACE, every=0.05):
                    os.kill(pid, signal.SIGKILL)
        return pid

    @property
    def _lock(self) -> Path:
        """Unlike `Home.lock`, it does not make a deleted home again."""
        return self.home.path / "locks" / self.name

    def _read(self) -> bytes:
        with suppress(FileNotFoundError), self._lock.open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return lock.read()
        return b""
