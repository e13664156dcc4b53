"""Takes pi through one turn, by what `extension.js` reports over a socket."""

import asyncio
import fnmatch
import json
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from ....core.text import one_line, plain
from ...process.disk import once_there_is_room
from ..driver import STOPPING, TICK, CannotGoOn, Driver, ServerGone
from ..failures import last_lines
from ..launches import forgotten
from ..protocol import Dialog
from ..questions import REFUSED, kept_reply
from ..reports import Ending
from .files import session_file, sessions_of, steering_files
from .headless import STDERR, UNWATCHED, prompting
from .permissions import PiPermissions
from .settings import pi_name, usable_servers
from .turn_state import PiTurn

_LONGEST_LINE = 2**27
_GRACE = 1.0
_LOGGED_OUT = Ending("failed", "pi has no login or key for its model; run pi, then /login", trouble="login")


@dataclass(frozen=True)
class _Asking:
    dialog: Dialog
    link: asyncio.StreamWriter


class _PiDriver(Driver):
    def __init__(self) -> None:
        super().__init__()
        self._turn, self._permissions = PiTurn(self._progress), PiPermissions(self._orders)
        self._asking: dict[str, _Asking] = {}
        self._numbers = count(1)
        self._unsent = self._orders.prompt if self._orders.in_pane else None
        self._links: list[asyncio.Task[None]] = []
        self._linked = asyncio.Event()
        self._given_up: Ending | None = None
        self._signal: int | None = None

    def _run(self, clearing_up: ExitStack) -> int:
        orders, wanted = self._orders, self._orders.session
        if not (file := wanted and session_file(wanted, os.environ)) and wanted:
            self._progress.session, self._progress.ending = None, Ending("forgotten", forgotten("pi", wanted))
            self._tell()
            return 1
        argv = [*orders.profile.program, *orders.profile.args]
        if "--no-approve" in argv and steering_files(orders.worktree):
            self._tell("pi does not load .pi, which is not that of a checkout that you have trusted in pi.")
        # A session works in the directory where it began, and only a copy can move.
        if file and (orders.fork or file.parent != sessions_of(orders.worktree, os.environ)):
            argv, wanted = [*argv, "--fork", str(file)], None
        elif file and orders.in_pane:
            argv += ["--session", str(file)]
        self._orders = orders.model_copy(update={"session": wanted, "fork": False})
        # The child's own directory is too long a path for a socket. In the sandbox, /dev/shm is not shared.
        folder = "/dev/shm" if orders.is_sandboxed and sys.platform == "linux" else "/tmp"
        private = once_there_is_room(lambda: TemporaryDirectory(prefix="laneherd-", dir=folder))
        return asyncio.run(self._drive(argv, Path(clearing_up.enter_context(private))))

    async def _drive(self, argv: list[str], private: Path) -> int:
        for number in STOPPING:
            asyncio.get_running_loop().add_signal_handler(number, setattr, self, "_signal", number)
        os.environ["LANEHERD_PI_SOCKET"] = socket = str(private / "socket")
        await asyncio.start_unix_server(self._connected, socket, limit=_LONGEST_LINE)
        return await (self._on_its_screen(argv) if self._orders.in_pane else self._through_acp(argv, private))

    async def _through_acp(self, argv: list[str], private: Path) -> int:
        async with prompting(self._orders, argv, private, self._linked) as talk:
            # pi-acp does not notice that pi has died.
            await self._settle_until(talk, unless_gone=True)
        if self._signal:
            return 128 + self._signal
        answered = None if talk.cancelled() else talk.result()
        said = last_lines(file.read_text(errors="replace")).strip() if (file := private / STDERR).exists() else ""
        if self._links:
            await asyncio.wait(self._links, timeout=_GRACE)
        elif said and answered != UNWATCHED:
            answered = _LOGGED_OUT if "No models available" in said else Ending("failed", f"pi does not start: {said}")
        # With no person there, only the end of pi-acp interrupts it.
        reported = None if self._progress.ending == Ending("interrupted") and not answered else self._progress.ending
        self._progress.dialogs, self._progress.ending = (), self._given_up or reported or answered
        self._tell()
        if not self._progress.ending:
            raise ServerGone(1, said)
        return 0

    async def _on_its_screen(self, argv: list[str]) -> int:
        try:
            screen = await asyncio.create_subprocess_exec(*argv)
        except OSError as error:
            raise CannotGoOn(f"cannot run {argv[0]}: {error.strerror}") from None
        await self._settle_until(exited := asyncio.create_task(screen.wait()))
        family = psutil.Process().children(recursive=True)
        with suppress(ProcessLookupError):
            screen.terminate()
        await asyncio.wait([exited], timeout=_GRACE)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        if self._given_up:
            self._progress.ending = self._given_up
            self._tell()
        elif not (self._links or self._signal):
            raise CannotGoOn(f"pi has exited with code {screen.returncode} before it took a prompt; its pane says why")
        return 128 + self._signal if self._signal else screen.returncode or 0

    @property
    def _is_gone(self) -> bool:
        return bool(self._links) and all(link.done() for link in self._links)

    async def _settle_until(self, task: asyncio.Task[Any], *, unless_gone: bool = False) -> None:
        while not (task.done() or self._signal or self._given_up or (unless_gone and self._is_gone)):
            for call, asking in list(self._asking.items()):
                if reply := kept_reply(self._child, asking.dialog.id):
                    _order(asking.link, call=call, granted=reply.granted, reason=f"{REFUSED} {reply.text}".strip())
            await asyncio.wait([task], timeout=TICK)

    def _connected(self, reader: asyncio.StreamReader, link: asyncio.StreamWriter) -> None:
        self._links.append(asyncio.create_task(self._listen(reader, link)))
        self._linked.set()

    async def _listen(self, reader: asyncio.StreamReader, link: asyncio.StreamWriter) -> None:
        """If this fails, the closed link ends pi."""
        with suppress(ConnectionError), closing(link):
            async for line in reader:
                # What it says while it is being stopped is no end of its turn.
                if line.endswith(b"\n") and not (self._signal or self._given_up):
                    self._take(json.loads(line), link)

    def _take(self, event: Mapping[str, Any], link: asyncio.StreamWriter) -> None:
        story = self._turn.take(event)
        match event["type"]:
            case "ready" if not event["isLoggedIn"] and self._orders.prompt is not None:
                self._given_up = _LOGGED_OUT
            case "ready" if self._unsent is not None:
                _order(link, prompt=self._unsent)
                self._unsent = None
            case "start" if self._orders.prompt is not None and (name := self._missing_server(event["tools"])):
                self._given_up = Ending("failed", f'the MCP server "{name}" does not start, or has no tools')
            case "call":
                story = self._judge(event, link)
            case "decided":
                self._asking.pop(event["call"], None)
            case _:
                pass
        self._progress.dialogs = tuple(each.dialog for each in self._asking.values())
        self._tell(story, alive=True, failure=event.get("failure", ""))

    def _judge(self, event: Mapping[str, Any], link: asyncio.StreamWriter) -> str:
        wish = self._permissions.wish(event["tool"], event["input"])
        if self._permissions.covers(wish):
            _order(link, call=event["call"], granted=True)
        else:
            dialog = wish.dialog(f"permission-{next(self._numbers)}")
            self._asking[event["call"]] = _Asking(dialog, link)
            _order(link, call=event["call"], question=plain(dialog.text))
        return one_line(f"→ {wish}", 200)

    def _missing_server(self, tools: list[str]) -> str | None:
        """One of the profile's, without which pi would go on."""
        wanted = usable_servers(self._orders.profile)
        return next((name for name in wanted if not fnmatch.filter(tools, pi_name(f"mcp__{name}"))), None)


def _order(link: asyncio.StreamWriter, **order: object) -> None:
    link.write(json.dumps(order).encode() + b"\n")


if __name__ == "__main__":
    sys.exit(_PiDriver().main())
