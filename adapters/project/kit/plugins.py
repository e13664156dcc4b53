"""Installs laneherd's plugins. Each is a generated folder, which its program's own commands enter and take out."""

import json
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ....core.coordinator.hook_settings import PLUGIN_ID
from ....core.coordinator.plugin_files import NAME, claude_files, herdr_files
from ....core.errors import Refusal
from ....core.text import one_line
from ...process.disk import write_atomically
from ...system.home import Home
from ...terminals.herdr_cli import HerdrCli, HerdrError
from .hooks import hook_state
from .scope import FileAction, KitScope, refusing_os_errors
from .skill_texts import NAMES, built_in

Status = Literal["enabled", "disabled", "absent"]

_PATIENCE = 60


class Plugin(ABC):
    program: str
    usage: str

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env

    @property
    @abstractmethod
    def folder(self) -> Path:
        """All that is in it is generated."""

    @abstractmethod
    def files(self) -> dict[str, str]: ...

    @abstractmethod
    def status(self) -> Status:
        """As its program has it."""

    @abstractmethod
    def _enter(self) -> None: ...

    @abstractmethod
    def _reload(self) -> None: ...

    @abstractmethod
    def _take_out(self) -> None: ...

    @property
    def is_current(self) -> bool:
        with refusing_os_errors():
            return self._found() == {self.folder / name: text.encode() for name, text in self.files().items()}

    def install(self) -> FileAction:
        existed = self.folder.exists()
        change = self._write()
        try:
            self._enter()
        except Refusal:
            if not existed:
                shutil.rmtree(self.folder)
            raise
        return change

    def sync(self) -> FileAction:
        """One that the user has disabled or taken out in its program stays so."""
        if (change := self._write()).action != "unchanged":
            try:
                self._reload()
            except Refusal as refusal:
                note = f"{refusal.cause}; to finish: laneherd plugin install {self.program}"
                return FileAction(self.folder, "updated", note)
        return change

    def remove(self) -> FileAction:
        """The folder goes last, or the program would be left with an entry that it cannot load."""
        self._take_out()
        with refusing_os_errors():
            shutil.rmtree(self.folder)
        return FileAction(self.folder, "removed")

    def _write(self) -> FileAction:
        if self.is_current:
            return FileAction(self.folder, "unchanged")
        change = FileAction(self.folder, "updated" if self.folder.exists() else "created")
        wanted = {self.folder / name: text for name, text in self.files().items()}
        with refusing_os_errors():
            for file in self._found().keys() - wanted.keys():
                file.unlink()
            for file, text in wanted.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, text, 0o666)
        return change

    def _found(self) -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}


class ClaudePlugin(Plugin):
    program = "claude"
    usage = "New chats in Claude Code have the hooks, and skills such as /laneherd:plan."

    @property
    def folder(self) -> Path:
        # Claude Code reads it in place, and a lane's sandbox hides laneherd's own home.
        return KitScope(None, self._env).claude.absolute() / "laneherd-plugin"

    def files(self) -> dict[str, str]:
        return claude_files({name: built_in(name).description for name in NAMES}, version("laneherd"))

    def status(self) -> Status:
        enabled = hook_state(KitScope(None, self._env)).plugin
        return "absent" if enabled is None else "enabled" if enabled else "disabled"

    def _enter(self) -> None:
        self._call("marketplace", "add", str(self.folder))
        self._call("install", PLUGIN_ID)
        self._reload()

    def _reload(self) -> None:
        if self.status() != "absent":
            self._call("update", PLUGIN_ID)

    def _take_out(self) -> None:
        """The plugin goes with its marketplace."""
        if any(each.get("name") == NAME for each in json.loads(self._call("marketplace", "list", "--json"))):
            self._call("marketplace", "remove", NAME)

    def _call(self, *arguments: str) -> str:
        if not (program := shutil.which("claude", path=self._env.get("PATH"))):
            raise Refusal("claude is not on the PATH", "install Claude Code, and try again")
        command = f"claude plugin {' '.join(arguments)}"
        try:
            # From no project, whose settings could stand in for the user's.
            done = subprocess.run(
                [program, "plugin", *arguments],
                cwd="/",
                env=self._env,
                input=b"",
                capture_output=True,
                timeout=_PATIENCE,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Refusal(f"claude cannot be run: {one_line(str(error), 400)}", command) from None
        if done.returncode:
            raise Refusal(f"claude: {one_line((done.stderr or done.stdout).decode(errors='replace'), 400)}", command)
        return done.stdout.decode(errors="replace")


class HerdrPlugin(Plugin):
    program = "herdr"
    usage = f"To open the plans pane: herdr plugin action invoke {NAME}.plans"

    @property
    def folder(self) -> Path:
        # herdr has one list of plugins for a user, whatever LANEHERD_HOME says.
        return Home.usual(self._env).path / "herdr-plugin"

    def files(self) -> dict[str, str]:
        # A pane has the PATH of herdr's server, which may lack laneherd.
        return herdr_files([sys.executable, "-P", "-m", "laneherd.ui.terminal.herdr_pane"], version("laneherd"))

    def status(self) -> Status:
        printed = HerdrCli(self._env).call("plugin", "list", "--plugin", NAME, "--json")
        try:
            found: list[dict[str, Any]] = json.loads(printed)["result"]["plugins"]
            return "absent" if not found else "enabled" if found[0]["enabled"] else "disabled"
        except (ValueError, LookupError, TypeError):
            raise HerdrError("", f'its reply to "plugin list" cannot be read: {printed}') from None

    def _enter(self) -> None:
        HerdrCli(self._env).call("plugin", "link", str(self.folder))

    def _reload(self) -> None:
        """herdr reads the manifest anew for each action."""

    def _take_out(self) -> None:
        if self.status() != "absent":
            # Unlike `unlink`, it works while herdr's server is down.
            HerdrCli(self._env).call("plugin", "uninstall", NAME)


PLUGINS: dict[str, type[Plugin]] = {kind.program: kind for kind in (ClaudePlugin, HerdrPlugin)}


def installed_plugins(scope: KitScope) -> list[Plugin]:
    """They are the user's, so a project has none."""
    return [] if scope.root else [each for kind in PLUGINS.values() if (each := kind(scope.env)).folder.is_dir()]


def remove_plugins(scope: KitScope) -> list[FileAction]:
    changes: list[FileAction] = []
    for plugin in installed_plugins(scope):
        try:
            changes.append(plugin.remove())
        except Refusal as refusal:
            note = f"{refusal.cause}; if {plugin.program} is gone for good, delete this folder"
            changes.append(FileAction(plugin.folder, "kept", note))
    return changes
