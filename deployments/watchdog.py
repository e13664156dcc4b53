"""The watchdog: it starts the engine again after a crash or a hang, with what that had in memory.

It imports little, and nothing later, so it stays small and outlasts an install that breaks the engine. The engine in
turn replaces a watchdog that has died (`guard.py`). Both start the other only under the start lock, which `down` holds.
"""

import errno
import gc
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from typing import NoReturn

import psutil

from ..adapters.process.disk import is_full
from ..adapters.process.environment import credentials_in
from ..adapters.process.masking import Mask
from ..adapters.process.polling import poll_until
from ..adapters.process.starvation import Chances
from ..adapters.system.crash_loop import KIND, CrashLoop
from ..adapters.system.home import Home
from ..core.restarts import AFTER_AN_OBSTACLE, HANG, HANG_AT_THE_START, LOOPS, STALL, crash_loop, pause_after
from ..core.text import one_line, quoted
from .daemon import Daemon, start_lock
from .link import Alarm, Link, LinkMessage, nothing_kept

TICK = 1.5
"""Longer than the engine's pulse. A tick counts as this long however long it took, so sleep and freezes add nothing."""
_FOR_THE_STACKS = 0.5
_LEAST_ROOM = 2**20
_LOG_BYTES, _LOG_LINES = 2**16, 8


class Watchdog:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._own, self._engine = Daemon(home, "watchdog"), Daemon(home, "engine")
        self._processes: dict[str, psutil.Process] = {}
        """The engine and the server, as last seen. A deleted home no longer names them."""
        self._child: subprocess.Popen[bytes] | None = None
        self._kept = nothing_kept()
        self._has_served = False
        self._crashes: list[float] = []
        self._unrecorded: list[str] = []
        self._obstacle = ""
        self._log_start = 0
        self._away_since: float | None = None
        """When the last engine that served has ended. The clock stands still while the machine sleeps."""
        self._has_told_of_stall = False

    def run(self, link: Link | None) -> None:
        # An engine that `up` has started with it waits for this.
        with suppress(OSError):
            if link:
                link.send({})
        while True:
            end = self._follow(link) if link else "could not be started"
            self._look_at_home()
            # `up` says why.
            if not self._has_served:
                return
            self._away_since = self._away_since or time.monotonic()
            if not self._obstacle and self._lacks_room():
                self._obstacle = f"the disk of {self._home.path} is full"
            self._own.leave_note(obstacle := one_line(self._mask().text(self._obstacle), 900))
            if obstacle:
                pause = AFTER_AN_OBSTACLE
            else:
                self._crashes = [*self._crashes, time.monotonic()][-max(count for count, _ in LOOPS) :]
                if bound := crash_loop(self._crashes):
                    self._give_up(bound, end)
                    return
                pause = pause_after(self._crashes)
            if not (obstacle and self._unrecorded):
                self._unrecorded.append(end)
            self._log(f"the engine {end}; starting it again")
            self._tell_of_stall()
            time.sleep(pause)
            link = self._restart()

    def _follow(self, link: Link) -> str:
        """Returns how the engine has ended, once it has."""
        link.socket.settimeout(TICK)
        is_serving, silence, chances = False, 0.0, None
        with link.socket, suppress(psutil.NoSuchProcess):
            while True:
                self._look_at_home()
                self._tell_of_stall()
                try:
                    if (message := link.receive()) is None:
                        break
                except TimeoutError:
                    if not (self._has_served and (process := self._processes.get("engine"))):
                        continue
                    # What it has forked may keep its end of the link open.
                    if (status := process.status()) == psutil.STATUS_ZOMBIE:
                        break
                    silence += chances.within(TICK) if chances else TICK
                    chances = chances or Chances(process)
                    if silence >= (HANG if is_serving or status == psutil.STATUS_STOPPED else HANG_AT_THE_START):
                        self._end_hang(process, silence)
                        return "hung"
                    continue
                silence, chances = 0, None
                self._kept, self._obstacle = message.get("kept", self._kept), message.get("obstacle", self._obstacle)
                self._has_served |= message.get("restarted", False)
                if message.get("serving") and not is_serving:
                    is_serving = self._has_served = True
                    self._unrecorded, self._away_since, self._has_told_of_stall = [], None, False
                    self._own.leave_note("")
                    with suppress(OSError):
                        self._home.watched.touch()
        self._await_end()
        code = self._child and self._child.wait()
        if code is None:
            return "ended"
        return f"ended with exit code {code}" if code >= 0 else f"was ended by signal {-code}"

    def _end_hang(self, process: psutil.Process, silence: float) -> None:
        self._log(f"the engine has given no sign of life for {silence:.0f} s, and is ended; its stacks:")
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGUSR1)
            process.resume()
            time.sleep(_FOR_THE_STACKS)
            process.kill()
        self._await_end()

    def _await_end(self) -> None:
        """Python closes the link on its way out, and may then wait for a thread for good."""
        if not poll_until(lambda: not self._engine.pid(), 3, every=0.02) and "engine" in self._processes:
            with suppress(psutil.NoSuchProcess):
                self._processes["engine"].kill()

    def _restart(self) -> Link | None:
        self._obstacle, self._child = "", None
        while not poll_until(lambda: not self._engine.pid(), TICK, every=0.05):
            self._look_at_home()
        self._look_at_home()
        try:
            with start_lock(self._home):
                if not (known := self._home.endpoints()):
                    raise SystemExit
                self._home.claim_endpoint("engine_port", known.shared_server)
                self._log_start = self._engine.log.stat().st_size if self._engine.log.exists() else 0
                message: LinkMessage = {"kept": self._kept, "ends": [*self._unrecorded]}
                self._child, link = self._start(self._engine, message)
        except OSError as error:
            self._log(f"the engine cannot be started: {error}")
            # Too many processes, or too little memory, pass as a full disk does.
            if is_full(error) or isinstance(error, BlockingIOError) or error.errno == errno.ENOMEM:
                self._obstacle = str(error)
            return None
        return link

    def _start(self, daemon: Daemon, message: LinkMessage) -> tuple[subprocess.Popen[bytes], Link]:
        ours, its = socket.socketpair()
        with its:
            process = daemon.start(os.environ, link=its)
        # It reads this only after its imports, and the message may not fit into the socket.
        threading.Thread(target=_deliver, args=(ours.dup(), message)).start()
        return process, Link(ours)

    def _give_up(self, bound: str, end: str) -> None:
        when = time.strftime("%a %H:%M:%S %Z")
        text = f"the engine crashed {bound}, and was not started again after {when}. The last one {end}."
        if lines := self._end_of_log():
            text += f" {self._engine.log} ends with:\n{quoted(lines)}"
        self._log(f"the engine crashed {bound}, and stays down")
        with start_lock(self._home):
            with suppress(OSError):
                CrashLoop(time.time(), text).write(self._home)
            self._home.watched.unlink(missing_ok=True)
            self._sound({"kind": KIND, "text": f"{text}\nNext: put that right, then laneherd up"})

    def _tell_of_stall(self) -> None:
        if self._has_told_of_stall or not self._away_since or time.monotonic() < self._away_since + STALL:
            return
        why = self._own.note() or "its start does not finish"
        text = f"the engine has not come back for {STALL / 60:.0f} minutes: {why}. No work moves on meanwhile."
        with suppress(OSError), start_lock(self._home, wait=False):
            way_out = f"put that right, and it comes back by itself; {self._engine.log} may say more"
            self._sound({"kind": "engine.stalled", "text": f"{text}\nNext: {way_out}"})
            self._has_told_of_stall = True

    def _sound(self, alarm: Alarm) -> None:
        """The caller holds the start lock."""
        if any(self._kept["channels"].values()):
            (sender := Daemon(self._home, "alarm")).stop()
            self._start(sender, {"kept": self._kept, "alarm": alarm})

    def _end_of_log(self) -> str:
        """It is masked before it is cut, since half a secret is not recognised."""
        with suppress(OSError), self._engine.log.open("rb") as log:
            size = log.seek(0, os.SEEK_END)
            own = self._log_start if self._log_start <= size else 0
            start = log.seek(max(own, size - _LOG_BYTES))
            lines = self._mask().text(log.read(_LOG_BYTES).decode(errors="replace")).split("\n")
            whole = lines if start == own else lines[1:]
            return "\n".join([one_line(line, 300) for line in whole if line.strip()][-_LOG_LINES:])
        return ""

    def _mask(self) -> Mask:
        environments = [os.environ, *self._kept["environments"].values()]
        return Mask({*self._kept["secrets"]}.union(*map(credentials_in, environments)))

    def _lacks_room(self) -> bool:
        with suppress(OSError):
            disks = [os.statvfs(self._home.path / name) for name in ("", "journal")]
            return any(disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_ROOM for disk in disks)
        return False

    def _look_at_home(self) -> None:
        if self._own.pid() != os.getpid():
            self._leave()
        for name in ("engine", "server"):
            known = self._processes.get(name)
            if (pid := Daemon(self._home, name).pid()) and not (known and known.pid == pid):
                with suppress(psutil.NoSuchProcess):
                    self._processes[name] = psutil.Process(pid)

    def _leave(self) -> NoReturn:
        """The home is gone, and with it every way for `down` to find them."""
        for process in self._processes.values():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        raise SystemExit

    def _log(self, text: str) -> None:
        with suppress(OSError), (self._home.path / "logs/engine.log").open("a") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} watchdog: {text}\n")


def _deliver(end: socket.socket, message: LinkMessage) -> None:
    # A copy of a socket shares its mode, and with a timeout of its own it bears the other's.
    end.settimeout(86400)
    with end, suppress(OSError):
        Link(end).send(message)


def main() -> None:
    gc.enable()
    # Its starter writes the pid down only once it has one.
    poll_until(Daemon(Home.current(), "watchdog").pid, 60, every=0.02)
    Watchdog(Home.current()).run(Link.inherited())


if __name__ == "__main__":
    main()
