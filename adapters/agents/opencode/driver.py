"""Takes OpenCode through one turn."""

import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

from ...process.polling import poll_until
from ..driver import TICK, Driver
from ..reports import SCREEN_PATIENCE
from .auto_approval import OpenCodeAutoApproval
from .dialogs import Dialogs
from .server import OpenCodeServer
from .session import OpenCodeSession
from .turn_state import OpenCodeTurn, failure_in

_GRACE = 1.0


class _OpenCodeDriver(Driver):
    def __init__(self) -> None:
        super().__init__()
        self._server = OpenCodeServer(self._orders.profile.program, self._orders.profile.args)
        self._session = OpenCodeSession(self._server, self._orders)
        self._screen: subprocess.Popen[bytes] | None = None

    def _run(self, clearing_up: ExitStack) -> int:
        clearing_up.callback(self._close_screen)
        clearing_up.callback(self._server.stop)
        self._server.start()
        try:
            session = self._session.open()
        finally:
            self._progress.session = self._session.id
        self._tell(alive=True)
        # Only now, since a fork's copying comes as events too.
        self._server.subscribe(self._session.touch)
        if self._orders.in_pane:
            self._open_screen(session)
        if self._orders.prompt is not None and self._screen_exit() is None:
            self._session.prompt(self._orders.prompt)
        return self._follow(OpenCodeTurn(session, self._session.windows, self._progress))

    def _open_screen(self, session: str) -> None:
        place = [f"--dir={self._orders.worktree}", f"--session={session}"]
        self._screen = subprocess.Popen([*self._orders.profile.program, "attach", self._server.url, *place])
        # It shows only the permissions that are asked for after it has subscribed, which it does second to us.
        poll_until(lambda: self._server.listeners >= 2 or self._screen_exit() is not None, SCREEN_PATIENCE, TICK)

    def _follow(self, turn: OpenCodeTurn) -> int:
        approval = OpenCodeAutoApproval(self._orders, self._session.guarded)
        dialogs = Dialogs(self._server, self._child, approval, self._orders)
        aborted = None
        while (code := self._screen_exit()) is None:
            story, alive, failure = None, False, ""
            if (event := self._server.event(TICK)) and turn.concerns(event[1]):
                story, alive = turn.take(*event), event[0].startswith("message.")
                failure = failure_in(event[1])
                dialogs.take(*event)
            if turn.given_up and turn.given_up is not aborted and self._orders.prompt is not None:
                # Else it would go on by itself, beside the turn that the engine then starts.
                aborted = turn.given_up
                self._session.abort()
            self._progress.dialogs = dialogs.settle()
            self._tell(story, alive=alive, failure=failure)
            if self._progress.ending and not self._screen:
                return 0
        return code

    def _screen_exit(self) -> int | None:
        return self._screen.poll() if self._screen else None

    def _close_screen(self) -> None:
        if self._screen:
            # The signal on which it restores the terminal.
            self._screen.send_signal(signal.SIGHUP)
            with suppress(subprocess.TimeoutExpired):
                self._screen.wait(_GRACE)
            self._screen.kill()


if __name__ == "__main__":
    sys.exit(_OpenCodeDriver().main())
