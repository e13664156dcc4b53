"""Runs one program for a `Child`, and outlives whoever started it.

This file is run as a script, without site packages, by the `ForkServer`. That process forks a supervisor for each
child, which holds a lock for as long as it lives. Each import here makes every fork slower.
"""

# ruff: noqa: PTH104, PTH108, PTH109, PTH110, PTH113, PTH120, PTH123, PTH208

import errno
import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING or __package__:
    from .disk import LOOK_FOR_ROOM, is_full, once_there_is_room
    from .masking import Mask
else:
    sys.path.append(os.path.dirname(__file__))
    from disk import LOOK_FOR_ROOM, is_full, once_there_is_room
    from masking import Mask

ALIVE = "alive"
STARTED = "started"
EXIT = "exit"
STOP = "stop"
WAKE = "wake"
ENDED = "ended"
INPUT = "input"
INPUT_CLOSED = "input-closed"
LOG = "supervisor.log"

SEGMENT_BYTES = 4 * 2**20
WHOLE_SEGMENTS = 4
"""A stream is kept in numbered files: the one being written, and this many before it."""

GRACE = 5.0
"""Seconds from TERM to KILL for a program that is told to stop."""
LEFTOVER_GRACE = 1.0
"""The same for what a program leaves behind in its process group."""
NAP = 2.0
"""A sender can die between leaving a message and waking us."""
PIPE_BYTES = 2**20
_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)
"""By Python, so that a write fails with an error. The program must not inherit that."""
UNWRITTEN_BYTES = SEGMENT_BYTES * WHOLE_SEGMENTS
"""This much of a stream waits in memory while the disk is full. Then the program has to wait."""


class Output:
    """One of the program's streams on its way to disk."""

    def __init__(self, name: str, mask: Mask) -> None:
        self._name = name
        self._mask = mask
        self._undecided = b""
        self.unwritten = bytearray()
        self.size = 0
        self.cut = False

    def take(self, chunk: bytes, *, last: bool = False) -> None:
        masked, self._undecided = self._mask.split(self._undecided + chunk, last=last)
        self.unwritten += masked

    def write_what_fits(self) -> None:
        try:
            self._write()
        except OSError as error:
            if not is_full(error):
                raise

    def finish(self) -> None:
        self.take(b"", last=True)
        once_there_is_room(self._write)
        # Else a power cut could leave an exit status beside half of the output.
        for name in os.listdir():
            if name.startswith(f"{self._name}."):
                _sync(name)

    def _write(self) -> None:
        while self.unwritten:
            number, used = divmod(self.size, SEGMENT_BYTES)
            # Unbuffered, so that a write which only partly fits says how much did.
            with open(f"{self._name}.{number}", "ab", buffering=0) as segment:
                written = segment.write(self.unwritten[: SEGMENT_BYTES - used])
            self.size += written
            del self.unwritten[:written]
            if not used and number > WHOLE_SEGMENTS:
                os.unlink(f"{self._name}.{number - WHOLE_SEGMENTS - 1}")
                self.cut = True


class InputFeed:
    """Feeds the numbered messages to the program without ever blocking."""

    def __init__(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self.pipe = pipe
        self.pending = memoryview(b"")
        self._taken = 0
        self._open = True

    def refill(self) -> None:
        if not self._open or self.pending:
            return
        # Looked at first, so that no message can slip in between the listing and the end.
        closed = os.path.exists(INPUT_CLOSED)
        for name in sorted(os.listdir(INPUT))[self._taken :]:
            self._taken += 1
            with open(f"{INPUT}/{name}", "rb") as message:
                self.pending = memoryview(message.read())
            if self.pending:
                return
        if closed:
            self._close()

    def push(self) -> None:
        try:
            self.pending = self.pending[os.write(self.pipe, self.pending) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._close()

    def _close(self) -> None:
        os.close(self.pipe)
        self._open, self.pending = False, memoryview(b"")


class Supervisor:
    def __init__(
        self, argv: list[str], cwd: str, env: dict[str, str], secrets: list[str], timeout: float | None
    ) -> None:
        self._wake = _bell(WAKE)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        mask = Mask(secrets, shortest=1)
        self._stdout, self._stderr = Output("stdout", mask), Output("stderr", mask)
        (its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe(), os.pipe()
        self._input = InputFeed(stdin)
        self._outputs = {stdout: self._stdout, stderr: self._stderr}
        self._timeout = float("inf") if timeout is None else timeout
        self._timed_out = False
        # Without this file the program has certainly not run. Until it has a pid, it can be found by our session.
        _publish(STARTED, self._record(-os.getpid()))
        _sync(".")
        self._pid = _spawn(argv, cwd, env, (its_stdin, its_stdout, its_stderr))
        if self._pid:
            _publish(STARTED, self._record(self._pid))
        self._began = time.monotonic()
        self._deadline = self._began + self._timeout
        for end in (its_stdin, its_stdout, its_stderr):
            os.close(end)

    def run(self) -> None:
        code, seconds = 127, 0.0
        if self._pid:
            try:
                code = self._await_exit()
                seconds = time.monotonic() - self._began
                self._await_leftovers()
            finally:
                signal_group(self._pid, signal.SIGKILL)
        # One read empties a pipe. Its end may never come, if a process that left the group holds it.
        self._read(select.select(list(self._outputs), [], [], 0)[0])
        self._stdout.finish()
        self._stderr.finish()
        ended = _bell(ENDED)
        os.unlink(WAKE)
        os.unlink(ENDED)
        _publish(EXIT, f"{code} {seconds} {self._timed_out:d} {self._stdout.cut:d}")
        os.write(ended, b"!")
        _sync(EXIT)

    def _record(self, pid: int) -> str:
        return f"{pid} {time.time()} {time.monotonic() + self._timeout} {os.uname().nodename}"

    def _await_exit(self) -> int:
        kill_at, looked = None, self._began
        while True:
            ended, status = os.waitpid(self._pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
            now = time.monotonic()
            # The program has had none of the time in which the machine was paused, or in which it waited for the disk.
            if (frozen := now - looked) > NAP + 1 or self._held_up():
                self._began += frozen
                self._deadline += frozen
            looked = now
            if kill_at is None and (now >= self._deadline or os.path.exists(STOP)):
                self._timed_out = now >= self._deadline
                kill_at = now + GRACE
                self._signal(signal.SIGTERM)
            elif kill_at is not None and now >= kill_at:
                kill_at = now + GRACE
                self._signal(signal.SIGKILL)
            self._input.refill()
            self._pump(min(NAP, (kill_at or self._deadline) - now))

    def _signal(self, number: int) -> None:
        # The program may have moved to another group.
        if not signal_group(self._pid, number):
            os.kill(self._pid, number)

    def _await_leftovers(self) -> None:
        give_up = time.monotonic() + LEFTOVER_GRACE
        signal_group(self._pid, signal.SIGTERM)
        while signal_group(self._pid, 0) and time.monotonic() < give_up:
            self._pump(0.01)

    def _held_up(self) -> set[int]:
        return {pipe for pipe, output in self._outputs.items() if len(output.unwritten) >= UNWRITTEN_BYTES}

    def _pump(self, patience: float) -> None:
        feeding = [self._input.pipe] if self._input.pending else []
        if self._stdout.unwritten or self._stderr.unwritten:
            patience = min(patience, LOOK_FOR_ROOM)
        readable, writable, _ = select.select(
            [self._wake, *self._outputs.keys() - self._held_up()], feeding, [], patience
        )
        self._read(readable)
        self._stdout.write_what_fits()
        self._stderr.write_what_fits()
        if writable:
            self._input.push()

    def _read(self, pipes: list[int]) -> None:
        for pipe in pipes:
            chunk = os.read(pipe, PIPE_BYTES)
            if pipe == self._wake:
                continue
            if chunk:
                self._outputs[pipe].take(chunk)
            else:
                del self._outputs[pipe]


def signal_group(leader: int, number: int) -> bool:
    """Whether anyone was there to get it."""
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
        return False
    return True


def make_files(directory: str) -> None:
    """Those that a supervisor needs before it can confirm. On a full disk the caller then knows why it has none."""
    for name in (LOG, ALIVE):
        os.close(os.open(f"{directory}/{name}", os.O_WRONLY | os.O_CREAT, 0o600))
    for name in (WAKE, ENDED):
        with suppress(FileExistsError):
            os.mkfifo(f"{directory}/{name}")


def _bell(name: str) -> int:
    """A named pipe, through which one process wakes another."""
    return os.open(name, os.O_RDWR | os.O_NONBLOCK)


def _spawn(argv: list[str], cwd: str, env: dict[str, str], streams: tuple[int, int, int]) -> int:
    """The program's pid, or 0 with the cause on its standard error. Forking Python again would be twice as slow."""
    home, attempt = os.getcwd(), f"enter {cwd}"
    try:
        os.chdir(cwd)
        attempt = f"run {argv[0]}"
        wiring = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
        program = _find(argv[0], env)
        return os.posix_spawn(program, argv, env, file_actions=wiring, setpgroup=0, setsigdef=_IGNORED)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        # Nobody reads the pipe yet, so the line has to fit in.
        os.write(streams[2], os.fsencode(f"laneherd: cannot {attempt[:2000]}: {cause}\n"))
        return 0
    finally:
        os.chdir(home)


def _find(program: str, env: dict[str, str]) -> str:
    """`posix_spawnp` would search our PATH rather than the program's."""
    if "/" in program:
        return program
    for place in env.get("PATH", os.defpath).split(os.pathsep):
        if os.access(path := f"{place or '.'}/{program}", os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def _publish(name: str, text: str) -> None:
    """The file is whole or absent, except that a power cut can leave it empty."""

    def write() -> None:
        with open(f"{name}.new", "wb") as draft:
            draft.write(os.fsencode(text))
        os.rename(f"{name}.new", name)

    once_there_is_room(write)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    once_there_is_room(lambda: os.fsync(descriptor))
    os.close(descriptor)


def _supervise(orders: int, receipt: int, lock: int) -> None:
    # Read only here, so that no other child's supervisor is forked with these secrets in its memory.
    with open(orders, "rb") as pipe:
        directory, *launch = marshal.loads(pipe.read())
    os.chdir(directory)
    os.dup2(os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    # Held open, so that whoever waits also hears of our death.
    _bell(ENDED)
    fcntl.flock(os.open(ALIVE, os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    # The caller's lock has kept other callers out until they can see ours.
    os.close(lock)
    # Should the caller be dead, the next one relies on us.
    with suppress(BrokenPipeError):
        os.write(receipt, b"!")
    os.close(receipt)
    Supervisor(*launch).run()


def _await_child(channel: socket.socket) -> list[int]:
    """Keep one fork waiting on the socket. This returns in each fork that is given a child, and empty at the end."""
    while True:
        hear, tell = os.pipe()
        if not os.fork():
            os.setsid()
            _, descriptors, _, _ = socket.recv_fds(channel, 1, 3)
            channel.close()
            if descriptors:
                os.write(tell, b"!")
            os.close(hear)
            os.close(tell)
            return descriptors
        os.close(tell)
        if not os.read(hear, 1):
            return []
        os.close(hear)


def main() -> None:
    # The caller reaps this process at once, and init adopts the copy.
    if os.fork():
        os._exit(0)
    # Ignored signals are inherited, from Python itself and from an engine under nohup.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # So the kernel reaps the supervisors.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if descriptors := _await_child(socket.socket(fileno=int(sys.argv[1]))):
        _supervise(*descriptors)
    os._exit(0)


if __name__ == "__main__":
    main()
