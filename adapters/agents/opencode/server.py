"""OpenCode's server for one turn: its process, its API and its events."""

import json
import os
import queue
import re
import secrets
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httpx
import psutil

from ..driver import CannotGoOn, ServerGone
from ..launches import exit_reason
from .settings import PASSWORD

_MARK = "LANEHERD_OPENCODE_SERVER"
_STARTS = 4
_PATIENCE = 300
"""Seconds for the start and for one call. The first call waits while the user's plugins are installed."""
_GRACE = 1.0
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_ROUTINE = re.compile(r"level=(INFO|DEBUG)|^(INFO|DEBUG) ")


class OpenCodeServer:
    def __init__(self, program: Sequence[str], arguments: Sequence[str]) -> None:
        self.url = ""
        self.listeners = 0
        """How many clients have subscribed to its events, as far as its log says."""
        self._argv = [*program, "serve", *arguments, "--print-logs", "--hostname=127.0.0.1", "--no-mdns"]
        self._mark = secrets.token_hex(8)
        self._process: subprocess.Popen[str] | None = None
        self._listening = threading.Event()
        self._complaints: deque[str] = deque(maxlen=20)
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # There is no TLS, so loading certificates would only slow the start.
        self._http = httpx.Client(
            auth=("opencode", os.environ[PASSWORD]), timeout=_PATIENCE, trust_env=False, verify=False
        )

    def start(self) -> None:
        """It takes several tries when another OpenCode is just setting up their database, or has taken the port."""
        for tries_left in reversed(range(_STARTS)):
            if (code := self._try_start()) is None:
                return
            said = "".join(self._complaints)
            if not tries_left or not re.search(r"(?i)sql|database|failed query|port|serveerror", said):
                raise CannotGoOn(exit_reason("at its start, OpenCode", code, said))

    def call(self, method: str, path: str, body: object = None, *, missing_ok: bool = False) -> Any:
        try:
            response = self._http.request(method, self.url + path, json=body)
        except httpx.TransportError as error:
            raise self._gone(error) from None
        if missing_ok and response.status_code == HTTPStatus.NOT_FOUND:
            return None
        if not response.is_success:
            said = f"{response.text[:1000]}\n{''.join(self._complaints)[-1000:]}".strip()
            raise CannotGoOn(f"OpenCode answered {method} {path} with {response.status_code}: {said}")
        return response.json() if response.content else None

    def subscribe(self, provoke: Callable[[], None]) -> None:
        """OpenCode greets a client before it really listens for it, so only another event proves that none is lost."""
        threading.Thread(target=self._read_events, daemon=True).start()
        give_up = time.monotonic() + _PATIENCE
        while not (event := self.event(0.05)) or event[0].startswith("server."):
            if time.monotonic() > give_up:
                raise CannotGoOn(f"OpenCode sent no event within {_PATIENCE} s")
            provoke()

    def event(self, seconds: float) -> tuple[str, Any] | None:
        try:
            event = self._events.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(event, Exception):
            raise self._gone(event)
        return event["type"], event.get("properties", {})

    def stop(self) -> None:
        """With all that it started. Its shell commands leave our process group, but they keep its environment."""
        family = [process for process in psutil.process_iter() if self._started(process)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with suppress(psutil.Error):
                    end(process)
            family = psutil.wait_procs(family, _GRACE)[1]

    def _started(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return process.environ().get(_MARK) == self._mark
        return False

    def _try_start(self) -> int | None:
        # Left to itself it would take 4096, where the user's own server belongs.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._complaints.clear()
        try:
            self._process = subprocess.Popen(
                [*self._argv, f"--port={port}"],
                env={**os.environ, _MARK: self._mark},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise CannotGoOn(f"cannot run {self._argv[0]}: {error.strerror}") from None
        reader = threading.Thread(target=self._read_log, args=[self._process.stdout], daemon=True)
        reader.start()
        give_up = time.monotonic() + _PATIENCE
        while not self._listening.wait(0.05):
            if (code := self._process.poll()) is not None:
                reader.join(_GRACE)
                return code
            if time.monotonic() > give_up:
                raise CannotGoOn(f"OpenCode did not start within {_PATIENCE} s: {''.join(self._complaints)}")
        return None

    def _read_log(self, log: Iterable[str]) -> None:
        for line in log:
            if f"listening on {self.url}" in line:
                self._listening.set()
            elif "global event connected" in line:
                self.listeners += 1
            elif not _ROUTINE.search(line):
                self._complaints.append(_COLOURS.sub("", line))

    def _read_events(self) -> None:
        try:
            # Unlike /event, this stream goes on when OpenCode reloads its config.
            with self._http.stream("GET", f"{self.url}/global/event", timeout=None) as stream:
                rest = b""
                # Not `iter_lines`, which also splits at the line separators that JSON leaves in its strings.
                for chunk in stream.raise_for_status().iter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in lines:
                        if line.startswith(b"data:"):
                            self._events.put(json.loads(line.removeprefix(b"data:"))["payload"])
            raise EOFError("its events have ended")
        except Exception as error:
            self._events.put(error)

    def _gone(self, error: Exception) -> ServerGone:
        code = 1
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(_GRACE) if self._process else code
        return ServerGone(code, "".join(self._complaints) or repr(error))
