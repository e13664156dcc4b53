"""Running one of the project's commands while the caller waits."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from ...core.checks.result import Check, check_of
from .environment import for_git
from .supervisor import signal_group

MAX_OUTPUT = 1_000_000


def run_check(name: str, line: str, cwd: Path, env: Mapping[str, str], limit: float) -> Check:
    """Nothing that it has started outlives it. Of its output, the end counts."""
    began, ended_after = time.monotonic(), None
    with _exiting_on_signals(), TemporaryFile() as log:
        shell = subprocess.Popen(
            ["sh", "-c", line],
            cwd=cwd,
            env=for_git(env),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            shell.wait(limit)
        except subprocess.TimeoutExpired:
            ended_after = limit
        finally:
            signal_group(shell.pid, signal.SIGKILL)
        code = shell.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - MAX_OUTPUT))
        output = log.read().decode(errors="replace")
    return check_of(name, line, code, time.monotonic() - began, output, ended_after)


@contextmanager
def _exiting_on_signals() -> Generator[None]:
    """The command has a session of its own, and so does not get the signals that end us."""
    usual = {
        each: signal.signal(each, lambda number, _: sys.exit(128 + number)) for each in (signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)
