"""The engine's entry point."""

import faulthandler
import resource
import signal
import sys
from contextlib import suppress

from ..adapters.process.engine_mark import mark_descendants
from ..adapters.system.home import Home
from ..core.errors import Refusal
from ..core.text import one_line
from ..deployments.guard import Guard
from ..deployments.link import Link
from ..deployments.memory import keep_small

OPEN_FILES = 10_240


def main() -> None:
    keep_small()
    faulthandler.enable()
    # The watchdog asks for the stacks before it ends a hang.
    faulthandler.register(signal.SIGUSR1)
    home = Home.current()
    mark_descendants(home)
    endpoints = home.endpoints()
    if endpoints is None or len(sys.argv) < 2:
        raise SystemExit("the engine is started by: laneherd up")
    # A running flow holds several descriptors, and macOS allows 256 at first.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    guard = Guard(home, endpoints, Link.inherited())
    try:
        # Only now, so that a watchdog which dies during these seconds is replaced.
        from .engine_threads import run

        run(home, endpoints, guard)
    except Exception as error:
        guard.excuse(error)
        raise


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        # `up` passes on the last two lines of the log.
        raise SystemExit(f"{one_line(refusal.cause, 1000)}\nNext: {refusal.next}") from None
