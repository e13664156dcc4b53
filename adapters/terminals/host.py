"""Runs one turn's program on the terminal that a seat lends it. A script, without site packages.

With `screen` the program gets a terminal of its own, and all passes through here. Standard output then has lines of
JSON: whatever is written to the pipe that LANEHERD_SPOOL names, and `{"typed": TIME}` when a person types.
With `copy` the program keeps its streams, and the pane shows a copy of its output.
"""

import fcntl
import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import termios
import time
import tty
from contextlib import suppress

PANE_CLOSED = 129
_GRACE = 3.0
_NOTE_EVERY = 5.0
# Special keys, mouse reports, and the terminal's answers to the program's questions.
_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)?|O.|.)?", re.DOTALL)


class Typing:
    """Tells text from the single keys that answer a dialog."""

    def __init__(self) -> None:
        self._characters = 0
        self._last = self._noted = 0.0

    def is_news(self, keys: bytes, now: float) -> bool:
        printable = sum(byte >= 32 and byte != 127 for byte in _SEQUENCE.sub(b"", keys))
        if printable:
            self._characters = printable + (self._characters if now - self._last < _NOTE_EVERY else 0)
            self._last = now
        news = bool(printable) and self._characters > 2 and now - self._noted >= _NOTE_EVERY
        self._noted = now if news else self._noted
        self._characters *= b"\r" not in keys
        return news


def _borrow(seat: str) -> tuple[socket.socket, int]:
    here, line = os.open(".", os.O_RDONLY), socket.socket(socket.AF_UNIX)
    os.chdir(seat)
    line.connect("socket")
    os.fchdir(here)
    about, (pane,), _, _ = socket.recv_fds(line, 65536, 1)
    for name in [name for name in os.environ if name.startswith(("TMUX", "HERDR_", "TERM_PROGRAM"))]:
        del os.environ[name]
    os.environ.update(json.loads(about))
    return line, pane


def _write(descriptor: int, data: bytes) -> None:
    with suppress(OSError):
        while data:
            data = data[os.write(descriptor, data) :]


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 65536)
    except OSError:  # How Linux says that a terminal's other end is closed.
        return b""


def _copy(argv: list[str], pane: int) -> int:
    program = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The program is in our group, and gets it too.
    streams = {stream.fileno(): own for stream, own in ((program.stdout, 1), (program.stderr, 2)) if stream}
    while streams and ((ready := select.select(list(streams), [], [], 0.2)[0]) or program.poll() is None):
        for stream in ready:
            if data := _read(stream):
                _write(streams[stream], data)
                _write(pane, data)
            else:
                del streams[stream]
    return program.wait()


class _Screen:
    def __init__(self, argv: list[str], line: socket.socket, pane: int, spool: str) -> None:
        self._line, self._pane = line, pane
        self._typing, self._spooled, self._keys = Typing(), b"", b""
        self._kill_at: float | None = None
        self._closed = False
        self._spool = os.open(spool, os.O_RDWR)
        self._own, its = os.openpty()
        os.set_blocking(self._own, False)
        self._resize()
        tty.setraw(pane)
        _write(pane, b"\x1b[H\x1b[2J")
        env = {**os.environ, "LANEHERD_SPOOL": spool}
        self._program = subprocess.Popen(argv, env=env, preexec_fn=lambda: os.login_tty(its), pass_fds=[its])
        # Held open: else a program that reopens its terminal would look as if it had ended.
        self._its = its
        signal.signal(signal.SIGTERM, lambda number, frame: self._end())

    def run(self) -> int:
        while self._program.poll() is None:
            self._relay(0.1)
            if self._kill_at and time.monotonic() > self._kill_at:
                self._signal(signal.SIGKILL)
        self._signal(signal.SIGHUP)
        for _ in range(100):
            if not self._relay(0):
                break
        self._signal(signal.SIGKILL)
        return PANE_CLOSED if self._closed else self._program.returncode

    def _relay(self, patience: float) -> bool:
        sources = [self._own, self._spool, *(() if self._closed else (self._pane, self._line.fileno()))]
        ready, writable, _ = select.select(sources, [self._own] if self._keys else [], [], patience)
        if writable:
            with suppress(BlockingIOError):
                self._keys = self._keys[os.write(self._own, self._keys) :]
        for source in ready:
            data = _read(source)
            if source == self._own:
                _write(self._pane, data)
            elif source == self._spool:
                whole, newline, self._spooled = (self._spooled + data).rpartition(b"\n")
                _write(1, whole + newline)
            elif not data:
                self._closed = True
                self._end()
            elif source == self._pane:
                self._keys += data
                if self._typing.is_news(data, time.time()):
                    _write(1, b'{"typed": %f}\n' % time.time())
            else:
                self._resize()
        return bool(ready)

    def _resize(self) -> None:
        with suppress(OSError):
            fcntl.ioctl(self._own, termios.TIOCSWINSZ, fcntl.ioctl(self._pane, termios.TIOCGWINSZ, bytes(8)))

    def _end(self) -> None:
        self._kill_at = self._kill_at or time.monotonic() + _GRACE
        self._signal(signal.SIGTERM)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._program.pid, number)


def main() -> int:
    mode, seat, spool, *argv = sys.argv[1:]
    try:
        line, pane = _borrow(seat)
    except (OSError, ValueError):
        return PANE_CLOSED
    try:
        code = _copy(argv, pane) if mode == "copy" else _Screen(argv, line, pane, spool).run()
    except OSError as error:
        print(f"laneherd: cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
