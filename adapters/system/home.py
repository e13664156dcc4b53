"""Where this user's state lives, and how the two servers are reached. Hooks import it, so it has no dataclass."""

import json
import os
import pwd
import socket
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ..process.disk import write_atomically

LOOPBACK = "127.0.0.1"
PAGES = "/board"
"""The path under which the engine serves the dashboard."""
WORKTREES = ("worktrees", "test-merges", "reviews")
"""The folders in which laneherd makes those."""
_USUAL_ON_MACOS = ("Library", "Application Support", "laneherd")


class Endpoints(NamedTuple):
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


class Home(NamedTuple):
    path: Path

    @classmethod
    def current(cls) -> Self:
        return cls.of(os.environ)

    @classmethod
    def of(cls, env: Mapping[str, str]) -> Self:
        return cls(_expanded(Path(env["LANEHERD_HOME"]), env)) if env.get("LANEHERD_HOME") else cls.usual(env)

    @classmethod
    def usual(cls, env: Mapping[str, str]) -> Self:
        """Where it is without LANEHERD_HOME."""
        return cls(_expanded(_state_directory(env) / "laneherd", env))

    def directory(self, name: str) -> Path:
        parent = self.builds if name in (*WORKTREES, "sandbox") else self.path
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (parent / name).mkdir(mode=0o700, exist_ok=True)
        return parent / name

    @property
    def builds(self) -> Path:
        """The parent of new worktrees and of the lanes' caches. Many native builds break on a space in their path."""
        if self.path.parts[-3:] == _USUAL_ON_MACOS:
            return (self.path.parents[2] / ".local/share/laneherd").resolve()
        return self.path

    def holds(self, path: Path, folders: Sequence[str] = ("",)) -> bool:
        """Whether it lies in this home, or in one of these folders of it."""
        return any(path.is_relative_to(top / folder) for top in (self.path, self.builds) for folder in folders)

    def log(self, name: str) -> Path:
        return self.directory("logs") / f"{name}.log"

    def lock(self, name: str) -> Path:
        return self.directory("locks") / name

    @property
    def journal(self) -> Path:
        return self.directory("journal") / "journal.db"

    @property
    def door(self) -> Path:
        """The engine's socket for programs in the sandbox, which know neither its port nor whether it runs."""
        return self.path / "door/engine"

    @property
    def watched(self) -> Path:
        """Tells them that an engine which does not answer is coming back."""
        return self.path / "door/watched"

    def endpoints(self) -> Endpoints | None:
        """None before the first `up`."""
        file = self.path / "endpoints.json"
        return Endpoints(**json.loads(file.read_bytes())) if file.exists() else None

    def claim_endpoint(self, port: str, shared_server: str | None = None) -> Endpoints:
        """Keep the port named `port` unless another program has taken it. The caller holds the start lock."""
        known = self.endpoints() or Endpoints(0, 0, f"laneherd:{os.urandom(16).hex()}", os.urandom(32).hex())
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((LOOPBACK, getattr(known, port)))
            except OSError:
                probe.bind((LOOPBACK, 0))
            claimed = known._replace(shared_server=shared_server, **{port: probe.getsockname()[1]})
        if claimed != known:
            write_atomically(self.path / "endpoints.json", json.dumps(claimed._asdict()))
        return claimed


def _expanded(path: Path, env: Mapping[str, str]) -> Path:
    if path.parts[:1] == ("~",):
        return Path(env.get("HOME") or _accounts_directory(), *path.parts[1:]).resolve()
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111


def _accounts_directory() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        # A container may run as a user that it has no entry for.
        return "/"


def _state_directory(env: Mapping[str, str]) -> Path:
    """What platformdirs gives. Loading that would add a sixth to a hook's time."""
    if (chosen := Path(env.get("XDG_STATE_HOME", ""))).is_absolute():
        return chosen
    return Path("~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state")
