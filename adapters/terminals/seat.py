"""Runs in an agent's pane, and lends that terminal to one turn after another.

So the agent stays a child of its supervisor: its environment never passes through tmux or herdr, and its exit status
is on disk. This file is run as a script, without site packages.
"""

import fcntl
import json
import os
import select
import signal
import socket
import sys
import termios
from contextlib import suppress

SOCKET = "socket"
TAKEN = "taken"
_PASSED_ON = ("TERM", "COLORTERM", "HERDR_")
_IDLE = b"\x1b[0m\x1b[?25h\r\n[laneherd: the agent is between turns]\r\n"
# What a program that was killed leaves on: the other screen, mouse and focus reports, pasting, and key encodings.
_RESET = b"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<u\x1b[>4m\x1b[?1047l"


def _lend(line: socket.socket, resized: int) -> None:
    about = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    termios.tcflush(0, termios.TCIFLUSH)
    socket.send_fds(line, [json.dumps(about).encode()], [0])
    while line not in select.select([line, resized], [], [])[0]:
        os.read(resized, 100)
        line.send(b"!")


def main() -> None:
    # A socket's path has about a hundred bytes, so it is named from here.
    os.chdir(sys.argv[1])
    with suppress(FileNotFoundError):
        os.unlink(SOCKET)  # noqa: PTH108
    door = socket.socket(socket.AF_UNIX)
    door.bind(SOCKET)
    door.listen()
    fcntl.flock(os.open(TAKEN, os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    resized, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    signal.signal(signal.SIGWINCH, lambda number, frame: None)
    # It is how the pane's closing ends us, also under nohup.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_IGN)
    usual = termios.tcgetattr(0)
    while True:
        with door.accept()[0] as line, suppress(ConnectionError):
            _lend(line, resized)
        termios.tcsetattr(0, termios.TCSANOW, usual)
        os.write(1, _RESET + _IDLE)


if __name__ == "__main__":
    main()
