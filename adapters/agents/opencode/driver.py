"""The program of a turn's child. It outlives the engine, so it sends the prompt and each reply exactly once.

Its one argument is the file with its orders. It writes a line of JSON whenever the turn's state changes.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from ...process.children import Child
from ...process.polling import poll_until
from ..launches import shell_code
from .auto_approval import OpenCodeAutoApproval
from .conversation import OpenCodeTurn
from .dialogs import Dialogs
from .exchange import CannotGoOn, OpenCodeEnding, OpenCodeOrders, Report
from .server import OpenCodeServer, ServerGone
from .session import Session

_TICK = 0.1
_PULSE_EVERY = 2.0
_SCREEN_PATIENCE = 60
_GRACE = 1.0
_STOPPING = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class _Reports:
    def __init__(self, orders: OpenCodeOrders) -> None:
        self.latest = Report(None)
        self._orders = orders
        self._sent_at = 0.0

    def send(self, report: Report) -> None:
        news = replace(report, pulse=self.latest.pulse) != self.latest
        if news or (report != self.latest and time.monotonic() > self._sent_at + _PULSE_EVERY):
            self._write(report)

    def fail(self, session: str | None, reason: str) -> None:
        self._write(replace(self.latest, session=session, dialogs=(), ending=OpenCodeEnding("failed", reason)))
        print(f"laneherd: {reason}", file=sys.stderr)

    def _write(self, report: Report) -> None:
        self.latest, self._sent_at = replace(report, said=()), time.monotonic()
        if self._orders.prompt is None:
            return
        line = json.dumps(asdict(report), ensure_ascii=False).encode(errors="replace") + b"\n"
        place = os.open(os.environ["LANEHERD_SPOOL"], os.O_WRONLY) if self._orders.screen else os.dup(1)
        with os.fdopen(place, "wb") as output:
            if self._orders.screen:
                fcntl.flock(output, fcntl.LOCK_EX)
            output.write(line)


class _Driver:
    def __init__(self, orders: OpenCodeOrders, child: Child) -> None:
        self._orders, self._child = orders, child
        self._reports = _Reports(orders)
        self._server = OpenCodeServer(orders.program, orders.profile.args)
        self._session = Session(self._server, orders)
        self._screen: subprocess.Popen[bytes] | None = None

    def run(self) -> int:
        try:
            return self._follow(self._begin())
        except CannotGoOn as reason:
            self._reports.fail(self._session.id, str(reason))
            return 1
        except ServerGone as gone:
            print(gone, file=sys.stderr)
            return gone.code
        finally:
            for number in _STOPPING:
                signal.signal(number, signal.SIG_IGN)
            self._server.stop()
            self._close_screen()

    def _begin(self) -> OpenCodeTurn:
        self._server.start()
        session = self._session.open(self._child)
        conversation = OpenCodeTurn(session, self._session.windows)
        self._reports.send(conversation.report())
        # Only now, since a fork's copying comes as events too.
        self._server.subscribe(self._session.touch)
        if self._orders.screen:
            self._open_screen(session)
        if self._orders.prompt is not None and self._screen_exit() is None:
            self._session.prompt(self._orders.prompt)
        return conversation

    def _open_screen(self, session: str) -> None:
        place = [f"--dir={self._orders.worktree}", f"--session={session}"]
        self._screen = subprocess.Popen([*self._orders.program, "attach", self._server.url, *place])
        # It shows only the permissions that are asked for after it has subscribed, which it does second to us.
        poll_until(lambda: self._server.listeners >= 2 or self._screen_exit() is not None, _SCREEN_PATIENCE, _TICK)

    def _follow(self, conversation: OpenCodeTurn) -> int:
        allowance = OpenCodeAutoApproval(self._orders, self._session.guarded)
        dialogs = Dialogs(self._server, self._child, allowance, self._orders.worktree)
        aborted = None
        while (code := self._screen_exit()) is None:
            if (event := self._server.event(_TICK)) and conversation.concerns(event[1]):
                conversation.take(*event)
                dialogs.take(*event)
            if conversation.limit not in (None, aborted) and self._orders.prompt is not None:
                # Else it would go on by itself at the reset, beside the turn that the engine then starts.
                aborted = conversation.limit
                self._session.abort()
            self._reports.send(replace(conversation.report(), dialogs=dialogs.settle()))
            if conversation.ending and not self._screen:
                return 0
        return shell_code(code)

    def _screen_exit(self) -> int | None:
        return self._screen.poll() if self._screen else None

    def _close_screen(self) -> None:
        if self._screen:
            # The signal on which it restores the terminal.
            self._screen.send_signal(signal.SIGHUP)
            with suppress(subprocess.TimeoutExpired):
                self._screen.wait(_GRACE)
            self._screen.kill()


def main() -> int:
    for number in _STOPPING:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    file = Path(sys.argv[1])
    return _Driver(OpenCodeOrders.model_validate_json(file.read_bytes()), Child(file.parent)).run()


if __name__ == "__main__":
    sys.exit(main())
