"""A `codex app-server` of our own, and JSON-RPC with it."""

import json
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import unix_connect

from ..driver import CannotGoOn, ServerGone

_GRACE = 1.0
_COMPLAINT_BYTES = 4000


class Rejected(Exception):
    """The server answered a call with an error."""


class CodexServer:
    def __init__(self, argv: Sequence[str], socket: Path | None) -> None:
        """With `socket` it takes further clients there. Else it speaks on its standard streams."""
        self._socket = socket
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._put_off: deque[Any] = deque()
        self._calls = 0
        self._complaints = b""
        self._send: Callable[[str], None] = self._write
        try:
            self._process = subprocess.Popen(
                [*argv, f"--listen=unix://{socket}"] if socket else argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL if socket else subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise CannotGoOn(f"cannot run {argv[0]}: {error.strerror}") from None
        self._listener = threading.Thread(target=self._collect_complaints, daemon=True)
        self._listener.start()

    def connect(self) -> None:
        lines: Iterable[str | bytes] = self._process.stdout or ()
        while self._socket:
            with suppress(FileNotFoundError, ConnectionRefusedError):
                lines = unix_connect(
                    str(self._socket), max_size=None, compression=None, ping_interval=None, open_timeout=None
                )
                self._send = lines.send
                break
            if self._process.poll() is not None:
                raise self._gone()
            time.sleep(0.02)
        threading.Thread(target=self._read, args=[lines], daemon=True).start()
        client = {"name": "laneherd", "version": "1"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send(method="initialized")

    def call(self, method: str, **params: Any) -> Any:
        self._calls += 1
        self.send(id=self._calls, method=method, params=params)
        while "method" in (message := self._receive(None)) or message.get("id") != self._calls:
            self._put_off.append(message)
        if "error" in message:
            raise Rejected(message["error"]["message"])
        return message["result"]

    def send(self, **message: Any) -> None:
        # The reader notices that it has ended, after all that it still said.
        with suppress(ConnectionClosed, BrokenPipeError):
            self._send(json.dumps(message))

    def next(self, patience: float) -> Any:
        """A notification or a request, or None if there was none for that long."""
        with suppress(Empty):
            return self._put_off.popleft() if self._put_off else self._receive(patience)
        return None

    def close(self) -> None:
        """Its commands have process groups of their own, which a signal to ours does not reach."""
        family: list[psutil.Process] = []
        with suppress(psutil.Error):
            family = psutil.Process().children(recursive=True)
        if self._socket:
            self._process.terminate()
        elif self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        self._process.wait()

    def _receive(self, patience: float | None) -> Any:
        if (message := self._inbox.get(timeout=patience)) is None:
            self._inbox.put(None)
            raise self._gone()
        return message

    def _gone(self) -> ServerGone:
        self.close()
        self._listener.join(_GRACE)
        return ServerGone(self._process.returncode, self._complaints.decode(errors="replace"))

    def _write(self, text: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(text.encode() + b"\n")
        self._process.stdin.flush()

    def _read(self, lines: Iterable[str | bytes]) -> None:
        with suppress(ConnectionClosed):
            for line in lines:
                # Wrappers and version managers print here too.
                with suppress(ValueError):
                    if isinstance(message := json.loads(line), dict):
                        self._inbox.put(message)
        self._inbox.put(None)

    def _collect_complaints(self) -> None:
        # Whole lines, since half a secret would not be masked.
        for line in self._process.stderr or ():
            self._complaints += line
            while len(self._complaints) > max(_COMPLAINT_BYTES, len(line)):
                self._complaints = self._complaints.partition(b"\n")[2]
