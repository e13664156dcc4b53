"""Installs laneherd's plugins. Each is a generated folder, which its program's own commands enter and take out."""

import json
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ....core.coordinator.hook_settings import PLUGIN_ID
from ....core.coordinator.plugin_files import NAME, claude_files, herdr_files
from ....core.errors import Refusal
from ....core.text import one_line
from ...system.home import Home
from ...terminals.herdr_cli import HerdrCli, HerdrError
from .hooks import hook_state
from .plugin_folder import PluginFolder
from .scope import FileAction, KitScope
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
    def folder(self) -> Path: ...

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
    def _take_out(self) -> bool:
        """Whether its program had it."""

    @property
    def has_files(self) -> bool:
        return PluginFolder(self.folder).record.exists()

    @property
    def is_current(self) -> bool:
        return PluginFolder(self.folder).is_current(self.files())

    def install(self) -> list[FileAction]:
        changes = PluginFolder(self.folder).write(self.files())
        try:
            self._enter()
        except Refusal:
            if changes[0].action == "created":
                # Entering takes several commands, and the first may have worked.
                with suppress(Refusal):
                    self._take_out()
                PluginFolder(self.folder).remove()
            raise
        return changes

    def sync(self) -> list[FileAction]:
        """One that the user has disabled or taken out in its program stays so."""
        change, *kept = PluginFolder(self.folder).write(self.files())
        if change.action != "unchanged":
            try:
                self._reload()
            except Refusal as refusal:
                note = f"{refusal.cause}; to finish: laneherd plugin install {self.program}"
                change = FileAction(self.folder, "updated", note)
        return [change, *kept]

    def remove(self) -> list[FileAction]:
        """Empty if it is not installed. The files go last, or the program would keep an entry that it cannot load."""
        if not (self.has_files or self._is_entered()):
            return []
        return PluginFolder(self.folder).remove() if self._take_out() or self.has_files else []

    def _is_entered(self) -> bool:
        """It may be although its folder was deleted. A program that is missing or too old has no plugin."""
        try:
            return self.status() != "absent"
        except Refusal:
            return False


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

    def _take_out(self) -> bool:
        """The plugin goes with its marketplace. One of that name from another source is the user's own."""
        listed: list[dict[str, str]] = json.loads(self._call("marketplace", "list", "--json"))
        if found := any(
            each["name"] == NAME and Path(each.get("path", "")).name == self.folder.name for each in listed
        ):
            self._call("marketplace", "remove", NAME)
        return found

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

    def _take_out(self) -> bool:
        if found := self.status() != "absent":
            # Unlike `unlink`, it works while herdr's server is down.
            HerdrCli(self._env).call("plugin", "uninstall", NAME)
        return found


PLUGINS: dict[str, type[Plugin]] = {kind.program: kind for kind in (ClaudePlugin, HerdrPlugin)}


def installed_plugins(scope: KitScope) -> list[Plugin]:
    return [plugin for plugin in _plugins_of(scope) if plugin.has_files]


def remove_plugins(scope: KitScope) -> list[FileAction]:
    changes: list[FileAction] = []
    for plugin in _plugins_of(scope):
        try:
            changes += plugin.remove()
        except Refusal as refusal:
            note = f"{refusal.cause}; if {plugin.program} is gone for good, delete this folder"
            changes.append(FileAction(plugin.folder, "kept", note))
    return changes


def _plugins_of(scope: KitScope) -> list[Plugin]:
    """They are the user's, so a project has none."""
    return [] if scope.root else [kind(scope.env) for kind in PLUGINS.values()]
