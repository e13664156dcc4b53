"""The user's service manager: systemd, or launchd on macOS. Nothing here starts or stops the engine."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from ...core.errors import Refusal
from ...core.setup.login_units import LABEL, Login, launchd_agent, systemd_unit
from ...core.text import one_line
from ..project.sealed_files import Written, seal_state, write_sealed
from .home import Home

_TIMEOUT = 30
_BY_HAND = "run it in a login session of your own, or have your own start-up script run: laneherd up"


class ServiceManager(Protocol):
    name: str
    file: Path

    def text(self, login: Login, home: Home) -> str: ...

    def is_enabled(self) -> bool:
        """Refuses when the manager cannot be reached."""
        ...

    def enable(self) -> None:
        """After the file is written."""

    def disable(self) -> None:
        """Before the file is removed."""


class Systemd:
    name = "systemd"

    def __init__(self) -> None:
        # The manager started before any shell, and does not know a shell's XDG_CONFIG_HOME.
        self.file = Path.home() / f".config/systemd/user/{LABEL}.service"

    def text(self, login: Login, home: Home) -> str:
        return systemd_unit(login)

    def is_enabled(self) -> bool:
        # Unlike is-enabled, this fails only when nobody answers.
        return _ask("systemctl", "--user", "show", "--property=UnitFileState", "--value", self.file.name) == "enabled"

    def enable(self) -> None:
        """By path, which also links a file that is outside the manager's own folders. It reloads by itself."""
        _ask("systemctl", "--user", "enable", str(self.file))

    def disable(self) -> None:
        _ask("systemctl", "--user", "disable", self.file.name)


class Launchd:
    name = "launchd"

    def __init__(self) -> None:
        self.file = Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
        self._domain = f"gui/{os.getuid()}"

    def text(self, login: Login, home: Home) -> str:
        return launchd_agent(login, str(home.log("service")))

    def is_enabled(self) -> bool:
        disabled = re.search(rf'"{LABEL}" => (disabled|true)', _ask("launchctl", "print-disabled", self._domain))
        return self.file.exists() and not disabled

    def enable(self) -> None:
        _ask("launchctl", "enable", f"{self._domain}/{LABEL}")

    def disable(self) -> None:
        """launchd reads the folder at each login, so removing the file is enough."""


def service_manager() -> ServiceManager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def install_service(home: Home, env: Mapping[str, str]) -> tuple[ServiceManager, Login, Written]:
    manager, variables = service_manager(), {"LANEHERD_HOME": str(home.path)}
    if config := env.get("XDG_CONFIG_HOME"):
        variables["XDG_CONFIG_HOME"] = str(Path(config).absolute())
    login = Login(sys.executable, variables, env.get("PATH", ""), env.get("SHELL", ""))
    text = manager.text(login, home)
    # Where no manager answers, nothing is written.
    manager.is_enabled()
    action = write_sealed(manager.file, text, "move it away, then run: laneherd service install")
    manager.enable()
    return manager, login, action


def remove_service() -> tuple[ServiceManager, bool]:
    """Also whether it was installed."""
    manager = service_manager()
    if (found := seal_state(manager.file)) == "edited":
        by_hand = f"run systemctl --user disable {manager.file.name}, and " if manager.name == "systemd" else ""
        raise Refusal(f"{manager.file} is not as laneherd wrote it, and is left alone", f"{by_hand}remove it yourself")
    if found == "ours":
        manager.disable()
        manager.file.unlink()
    return manager, found == "ours"


def _ask(*argv: str) -> str:
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT
        )
    except FileNotFoundError:
        raise Refusal(f"there is no {argv[0]} here", "have your own start-up script run: laneherd up") from None
    except subprocess.TimeoutExpired:
        raise Refusal(f"{argv[0]} has not answered in {_TIMEOUT} s", _BY_HAND) from None
    if done.returncode:
        raise Refusal(f"{argv[0]} failed: {one_line(done.stderr or done.stdout, 300)}", _BY_HAND)
    return done.stdout.strip()
