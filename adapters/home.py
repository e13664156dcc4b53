"""Where this user's state lives, and how the two servers are reached. Quick to import."""

import json
import os
import secrets
import socket
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from platformdirs import user_state_path

from .disk import write_atomically

LOOPBACK = "127.0.0.1"
PAGES = "/board"
"""The path under which the engine serves the dashboard."""


@dataclass(frozen=True)
class Endpoints:
    server_port: int
    engine_port: int
    server_auth: str
    owner_token: str
    shared_server: str | None = None
    """Its address, if the engine was started for one."""

    @property
    def server_url(self) -> str:
        return self.shared_server or f"http://{LOOPBACK}:{self.server_port}"

    @property
    def ui_url(self) -> str:
        """A link to a page below the bare address leads into Prefect's old UI, which cannot sign in from there."""
        return f"{self.server_url}/v2"

    @property
    def engine_url(self) -> str:
        return f"http://{LOOPBACK}:{self.engine_port}"


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> Self:
        return cls(Path(os.environ.get("LANEHERD_HOME") or user_state_path("laneherd")).expanduser().resolve())

    def directory(self, name: str) -> Path:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / name).mkdir(mode=0o700, exist_ok=True)
        return self.path / name

    def log(self, name: str) -> Path:
        return self.directory("logs") / f"{name}.log"

    def lock(self, name: str) -> Path:
        return self.directory("locks") / name

    @property
    def journal(self) -> Path:
        return self.directory("journal") / "journal.db"

    def endpoints(self) -> Endpoints | None:
        """None before the first `up`."""
        file = self.path / "endpoints.json"
        return Endpoints(**json.loads(file.read_bytes())) if file.exists() else None

    def claim_endpoint(self, port: str, shared_server: str | None = None) -> Endpoints:
        """Keep the port named `port` unless another program has taken it. The caller holds the start lock."""
        known = self.endpoints() or Endpoints(0, 0, f"laneherd:{secrets.token_hex(16)}", secrets.token_hex(32))
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((LOOPBACK, getattr(known, port)))
            except OSError:
                probe.bind((LOOPBACK, 0))
            claimed = replace(known, shared_server=shared_server, **{port: probe.getsockname()[1]})
        write_atomically(self.path / "endpoints.json", json.dumps(asdict(claimed)))
        return claimed
