"""A detached process of this user's. It is alive for as long as it holds its lock, whatever became of its pid."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..adapters.process.polling import poll_until
from ..adapters.system.home import Home

GRACE = 15


@dataclass(frozen=True)
class Daemon:
    home: Home
    name: str

    @property
    def log(self) -> Path:
        return self.home.log(self.name)

    def pid(self) -> int | None:
        """None when it is not running."""
        with self.home.lock(self.name).open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                return int(lock.read() or 0) or None
        return None

    def start(self, module: str, args: Sequence[str], env: Mapping[str, str]) -> None:
        """The caller holds the start lock, and has seen that it is not running."""
        with self.home.lock(self.name).open("w") as lock, self.log.open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "laneherd.deployments.boot", module, *args],
                cwd=self.home.path,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            lock.write(str(process.pid))
        threading.Thread(target=process.wait, daemon=True).start()

    def stop(self) -> int | None:
        """Returns the pid that it had, once it has ended."""
        if pid := self.pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                while not poll_until(lambda: self.pid() != pid, GRACE, every=0.05):
                    os.kill(pid, signal.SIGKILL)
        return pid
