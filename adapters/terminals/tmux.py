"""tmux, on a server of laneherd's own. Each pane is a session."""

import re
import secrets
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from ...core.errors import Refusal
from ...core.text import one_line, plain, slug
from ..process.engine_mark import without_mark
from ..system.home import Home
from . import NoPane, caller_marks, last_lines, no_directory
from .protocol import DetectedAgent

_PATIENCE = 30
_TRIES = 50
_LONGEST_SOCKET = 95
# The server hands the environment of whoever started it to every later pane.
_HARMLESS = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_[A-Z]+|TZ|TMPDIR|TERMINFO(_DIRS)?|XDG_[A-Z]+_(HOME|DIRS?)"
)
_OPTIONS = {"history-limit": "10000", "escape-time": "10", "status-left": "", "status-right": "ctrl+b d leaves"}
_CLOSED = re.compile(r"can't find |no current target|no server running|error connecting .*\(No such file or dir")
_EXITING = ("server exited", "lost server")
_MODIFIERS = {"ctrl": "C-", "alt": "M-", "shift": "S-"}
_KEYS = {
    **{name: name.capitalize() for name in ("enter", "escape", "tab", "space", "up", "down", "left", "right")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
    "return": "Enter",
    "esc": "Escape",
    "backspace": "BSpace",
    "delete": "DC",
    "insert": "IC",
    "home": "Home",
    "end": "End",
    "pageup": "PPage",
    "pagedown": "NPage",
}


class Tmux:
    def __init__(self, home: Home, env: Mapping[str, str]) -> None:
        self._home = home
        self._env = {name: value for name, value in env.items() if _HARMLESS.fullmatch(name)}
        self._marks = caller_marks(home, env)

    def open(self, title: str, directory: Path, argv: Sequence[str] = (), agent: str | None = None) -> str:
        if not directory.is_dir():
            raise no_directory(directory)
        pane = f"{slug(title, 20) or 'pane'}-{secrets.token_hex(4)}"
        # No way of escaping a format holds for every path, but an option's value is not expanded again.
        options = _OPTIONS | {"@directory": str(directory.absolute())}
        session = ["new-session", "-d", "-x", "160", "-y", "50", "-s", pane, "-c", "#{@directory}"]
        session += [word for name, value in self._marks.items() for word in ("-e", f"{name}={value}")]
        # tmux would give a lone argument to a shell to split.
        session += ["--", "sh", "-c", 'exec "$0"', *argv] if len(argv) == 1 else ["--", *argv]
        self._call(pane, *(["set-option", "-g", *option] for option in options.items()), session, _naming(pane, title))
        return pane

    def id_of(self, written: str) -> str:
        return written

    def exists(self, pane: str) -> bool:
        return self._unless_closed(pane, "has-session")

    def close(self, pane: str) -> None:
        self._unless_closed(pane, "kill-session")

    def set_title(self, pane: str, title: str) -> None:
        self._call(pane, _naming(pane, title))

    def read(self, pane: str, lines: int = 80) -> str:
        screen = self._call(pane, ["capture-pane", "-p", "-J", "-S", f"-{lines}", *_at(pane)])
        return last_lines(screen, lines)

    def run(self, pane: str, command: str) -> None:
        if text := plain(command):
            # Typed, a tab would complete and a line break would run what came before.
            pasted = ["-p"] if "\t" in text or "\n" in text else []
            # Through a buffer, since tmux takes no command of more than 16 KB.
            buffer = ["-b", secrets.token_hex(8)]
            self._call(
                pane,
                ["has-session", *_at(pane)],
                ["load-buffer", *buffer, "-"],
                ["paste-buffer", "-d", *pasted, *buffer, *_at(pane)],
                given=text,
            )
        self.press(pane, ["enter"])

    def press(self, pane: str, keys: Sequence[str]) -> None:
        # While a person scrolls back, keys would go to tmux itself.
        self._call(pane, ["copy-mode", "-q", *_at(pane)], ["send-keys", *_at(pane), "--", *map(_key, keys)])

    def attach_command(self, pane: str) -> list[str]:
        return ["env", "-u", "TMUX", "-u", "TMUX_TMPDIR", *self._tmux(), "attach-session", "-t", f"={pane}:"]

    def agents(self) -> list[DetectedAgent]:
        return []

    def _tmux(self) -> list[str]:
        program = shutil.which("tmux", path=self._env.get("PATH"))
        if not program:
            raise Refusal("tmux is not installed", "install tmux 3.2 or later")
        # In the home it is safe from what cleans /tmp, but a socket's path is short.
        socket = self._home.directory("tmux") / "socket"
        name = f"laneherd-{sha256(bytes(socket)).hexdigest()[:12]}"
        server = ["-S", str(socket)] if len(bytes(socket)) <= _LONGEST_SOCKET else ["-L", name]
        # A user's configuration can end sessions that nobody watches, keep dead ones, or restore others into ours.
        return [program, "-u", "-f", "/dev/null", *server]

    def _unless_closed(self, pane: str, command: str) -> bool:
        try:
            self._call(pane, [command, "-t", f"={pane}:"])
        except NoPane:
            return False
        return True

    def _call(self, pane: str, *commands: Sequence[str], given: str = "") -> str:
        # Anything else, such as $0 or nothing at all, is tmux's own way to name some session.
        if not re.fullmatch(r"[a-z0-9-]+", pane):
            raise NoPane(pane)
        words = [word for command in commands for word in (";", *map(_literal, command))][1:]
        said = ""
        for _ in range(_TRIES):
            done = self._try(words, given)
            if not done.returncode:
                return done.stdout.decode(errors="replace")
            said = one_line(done.stderr.decode(errors="replace"), 400)
            if _CLOSED.match(said):
                raise NoPane(pane)
            # A server that is leaving with its last session still lets a client in, and does nothing for it.
            if not said.startswith(_EXITING):
                break
            time.sleep(0.02)
        raise Refusal(f"tmux failed: {said}", "check that tmux 3.2 or later works for this user")

    def _try(self, words: Sequence[str], given: str) -> subprocess.CompletedProcess[bytes]:
        # This may start the server, in whose panes the owner works too.
        argv = without_mark([*self._tmux(), *words])
        try:
            return subprocess.run(
                argv, cwd="/", env=self._env, input=given.encode(), capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise Refusal(f"tmux did not answer within {_PATIENCE} s", "try again") from None
        except OSError as error:
            raise Refusal(f"cannot run tmux: {error.strerror}", "check that tmux works for this user") from None


def _at(pane: str) -> list[str]:
    """The session's first pane, whatever a person has opened beside it."""
    return ["-t", f"={pane}:0.0"]


def _literal(word: str) -> str:
    """A semicolon at the end of any argument would end the command."""
    return word[:-1] + "\\;" if word.endswith(";") else word


def _naming(pane: str, title: str) -> list[str]:
    # The status line would take "#[" for a style.
    return ["rename-window", *_at(pane), "--", one_line(title, 80).replace("#[", "# [").replace("#", "##")]


def _key(key: str) -> str:
    """tmux types out a name that it does not know, so only known ones may reach it."""
    found = re.fullmatch(r"((?:(?:ctrl|alt|shift)\+)*)(.+)", key, re.IGNORECASE)
    held, name = (set(found[1].lower().split("+")), found[2]) if found else (set[str](), "")
    if len(name) == 1 and name.isprintable() and ("ctrl" not in held or re.fullmatch(r"[A-Za-z@\[\\\]^_ ]", name)):
        name = name.lower() if "ctrl" in held else name.upper() if "shift" in held else name
        held.discard("shift")
    elif name.lower() == "tab" and "shift" in held:
        name = "BTab"
        held.discard("shift")
    elif name.lower() in _KEYS:
        name = _KEYS[name.lower()]
    else:
        raise Refusal(
            f'"{one_line(key, 40)}" is not a key', "name keys like enter, esc, up, f1, ctrl+c, shift+tab or y"
        )
    if name in ("Enter", "Escape", "Tab", "BTab", "BSpace", "Space"):
        # A terminal has no code for these with shift or ctrl, and sends the plain key.
        held -= {"shift"} if name == "Space" else {"shift", "ctrl"}
    return "".join(prefix for modifier, prefix in _MODIFIERS.items() if modifier in held) + name
