"""The program of a turn's child: it takes Codex through the turn, and writes down how that goes.

The app server gives out a thread's id only in answer to a call, so the prompt cannot be queued ahead as input.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from ...process.children import Child
from ...process.disk import once_there_is_room
from ..launches import shell_code
from ..questions import kept_reply
from . import settings
from .auto_approval import CodexAutoApproval
from .dialogs import ServerRequest, passing_questions, wish_for
from .records import ORDERS, CodexEnding, CodexLine, CodexOrders, CodexProgress
from .server import CodexServer, Rejected, ServerGone
from .thread import as_input, start_turn
from .turn_state import Course

_NAP = 0.1
_PULSE_EVERY = 2.0
_UNKNOWN_SESSION = "no rollout found"
_UNSUPPORTED = {"code": -32601, "message": "laneherd cannot answer this"}


@dataclass(frozen=True)
class _Open:
    wish: ServerRequest
    thread: str
    request: int | str | None


class _Driver:
    def __init__(self, child: Child, orders: CodexOrders, output: BinaryIO) -> None:
        self._child, self._orders, self._output = child, orders, output
        self._allowance = CodexAutoApproval(orders.worktree, orders.commands, orders.profile.permissions.allow)
        self._progress = CodexProgress(session=None if orders.fork else orders.session)
        self._told = self._progress.model_copy()
        self._told_at = 0.0
        self._open: list[_Open] = []

    def run(self, server: CodexServer, socket: Path | None) -> int:
        try:
            server.connect()
            course = start_turn(server, self._orders, self._progress)
            screen: subprocess.Popen[bytes] | None = None
            while screen.poll() is None if screen else socket or not self._progress.ending:
                self._step(server, course)
                # Only a thread that holds a prompt can be joined.
                if socket and not screen and self._progress.heard:
                    program = settings.program(self._orders.profile)
                    screen = subprocess.Popen([*program, "resume", f"--remote=unix://{socket}", course.thread])
            return screen.returncode if screen else 0
        except Rejected as error:
            if _UNKNOWN_SESSION in str(error):
                self._progress.session = None
                self.fail(f"Codex no longer has the session {self._orders.session}, so it cannot be continued")
            else:
                self.fail(f"Codex refused the turn: {error}")
            return 1
        except ServerGone:
            server.close()
            if not self._progress.heard and (code := server.process.returncode) > 0:
                self.fail(f"Codex exited with code {code}: {server.complaints().strip()}")
            print(server.complaints(), file=sys.stderr)
            return server.process.returncode

    def fail(self, reason: str) -> None:
        self._progress.ending = CodexEnding(how="failed", text=reason)
        self._tell()

    def _step(self, server: CodexServer, course: Course) -> None:
        story, alive = None, False
        match message := server.next(_NAP):
            case {"id": request, "method": str(method), "params": asked}:
                key, item = f"{asked.get('turnId')}.{request}", course.items.get(asked.get("itemId"))
                if wish := wish_for(key, method, asked, item, self._allowance):
                    self._open.append(_Open(wish, asked["threadId"], request))
                elif not self._orders.in_pane:
                    server.send(id=request, error=_UNSUPPORTED)
            case {"method": str(method), "params": facts}:
                story, alive = course.take(method, facts), method.startswith(("item/", "turn/"))
                self._keep_up(message, course)
            case _:
                pass
        self._open = [each for each in self._open if not self._settle(each, server, course)]
        self._progress.dialogs = tuple(dialog for each in self._open for dialog in each.wish.dialogs)
        self._tell(story, alive=alive)

    def _keep_up(self, message: Any, course: Course) -> None:
        match message["method"], message["params"]:
            case "serverRequest/resolved", {"requestId": request}:
                self._open = [each for each in self._open if each.request != request]
            case "turn/completed", {"threadId": thread}:
                self._open = [each for each in self._open if each.thread != thread]
            case "item/completed", {"threadId": course.thread, "item": {"id": key, "questions": questions}} if (
                questions
            ):
                self._open.append(_Open(passing_questions(key, questions), course.thread, None))
            case _:
                pass

    def _settle(self, pending: _Open, server: CodexServer, course: Course) -> bool:
        answer = pending.wish.answer([kept_reply(self._child, dialog.id) for dialog in pending.wish.dialogs])
        if answer is None:
            return False
        # First, so that the model reads it together with the result.
        if answer.remark and (turn := course.turns.get(pending.thread)):
            with suppress(Rejected):
                server.call("turn/steer", threadId=pending.thread, expectedTurnId=turn, input=as_input(answer.remark))
        if pending.request is not None:
            server.send(id=pending.request, result=answer.result)
        return True

    def _tell(self, story: str | None = None, *, alive: bool = False) -> None:
        changed = self._progress != self._told
        if changed or story or (alive and time.monotonic() > self._told_at + _PULSE_EVERY):
            self._told, self._told_at = self._progress.model_copy(), time.monotonic()
            line = CodexLine(progress=self._told if changed else None, story=story)
            fcntl.flock(self._output, fcntl.LOCK_EX)
            self._output.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")
            self._output.flush()
            fcntl.flock(self._output, fcntl.LOCK_UN)


def _shield() -> None:
    """No signal may cut the clearing up short."""
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)


def _leave(number: int, _frame: object) -> None:
    _shield()
    sys.exit(128 + number)


def main() -> int:
    child = Child(Path(sys.argv[1]))
    orders = CodexOrders.model_validate_json(child.kept(ORDERS) or b"")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _leave)
    with ExitStack() as stack:
        output, socket = sys.stdout.buffer, None
        if orders.in_pane:
            output = stack.enter_context(Path(os.environ.pop("LANEHERD_SPOOL")).open("wb"))
            # Only this user can enter it. The child's own directory is too long a path for a socket.
            private = once_there_is_room(lambda: TemporaryDirectory(prefix="laneherd-", dir="/tmp"))
            socket = Path(stack.enter_context(private), "codex")
        driver = _Driver(child, orders, output)
        argv = [*settings.program(orders.profile), "app-server", *orders.profile.args]
        try:
            server = CodexServer(argv, socket)
        except OSError as error:
            driver.fail(f"cannot run {argv[0]}: {error.strerror}")
            return 127
        stack.callback(server.close)
        stack.callback(_shield)
        code = driver.run(server, socket)
    return shell_code(code)


if __name__ == "__main__":
    sys.exit(main())
