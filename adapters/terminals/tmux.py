"""tmux, on a server of laneherd's own. Each pane is a session."""

import secrets
import subprocess
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from ...core.errors import Refusal
from ...core.text import one_line, slug
from ..home import Home
from .protocol import Sighting

_KEYS = {"enter": "Enter", "esc": "Escape", "up": "Up", "down": "Down", "tab": "Tab", "ctrl+c": "C-c"}


class Tmux:
    def __init__(self, home: Home, env: Mapping[str, str]) -> None:
        self._env = {name: value for name, value in env.items() if name not in ("TMUX", "TMUX_PANE")}
        self._command = ["tmux", "-u", "-L", f"laneherd-{sha256(bytes(home.path)).hexdigest()[:8]}"]

    def open(self, title: str, directory: Path, argv: Sequence[str] = (), agent: str | None = None) -> str:
        pane = f"{slug(title, 20) or 'pane'}-{secrets.token_hex(3)}"
        self._call("new-session", "-d", "-x", "160", "-y", "50", "-s", pane, "-c", str(directory), "--", *argv)
        return pane

    def exists(self, pane: str) -> bool:
        try:
            self._call("has-session", "-t", f"={pane}:")
        except Refusal:
            return False
        return True

    def close(self, pane: str) -> None:
        if self.exists(pane):
            self._call("kill-session", "-t", f"={pane}:")

    def set_title(self, pane: str, title: str) -> None:
        self._call("rename-window", "-t", f"={pane}:", "--", one_line(title, 80).replace("#", "##"))

    def read(self, pane: str, lines: int = 80) -> str:
        screen = self._call("capture-pane", "-p", "-J", "-S", f"-{lines}", "-t", f"={pane}:")
        return "\n".join(line.rstrip() for line in screen.rstrip().splitlines()[-lines:])

    def run(self, pane: str, command: str) -> None:
        self._call("send-keys", "-t", f"={pane}:", "-l", "--", command)
        self.press(pane, ["enter"])

    def press(self, pane: str, keys: Sequence[str]) -> None:
        self._call("send-keys", "-t", f"={pane}:", "--", *(_KEYS.get(key, key) for key in keys))

    def attach_command(self, pane: str) -> list[str]:
        return ["env", "-u", "TMUX", *self._command, "attach-session", "-t", f"={pane}:"]

    def agents(self) -> list[Sighting]:
        return []

    def _call(self, *arguments: str) -> str:
        done = subprocess.run(
            [*self._command, *arguments], env=self._env, capture_output=True, stdin=subprocess.DEVNULL, timeout=30
        )
        if done.returncode:
            raise Refusal(f"tmux: {one_line(done.stderr.decode(errors='replace'))}", "laneherd agent list")
        return done.stdout.decode(errors="replace")
