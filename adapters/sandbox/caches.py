"""The package caches of a project's lanes. The owner's own stay read-only, since what lies there later runs outside."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..process.isolation.generated_files import keep_link, plain_directory
from .needs import AgentFolder
from .places import CACHES, INSTALLED_IN_CACHE, SETTINGS_IN_CACHES
from .protocol import Rule


@dataclass(frozen=True)
class Caches:
    store: Path
    """laneherd's own folder, which no lane writes."""
    user: Path
    """The owner's home directory."""
    env: Mapping[str, str]
    can_mount: bool

    def prepare(self) -> list[Rule]:
        tools, general = self.store / "caches", self.store / "cache-home"
        for folder in (tools, general):
            folder.mkdir(parents=True, exist_ok=True)
        for variable, (usual, names) in SETTINGS_IN_CACHES.items():
            for name in names:
                if (setting := Path(self.env.get(variable) or self.user / usual, name)).exists():
                    keep_link(plain_directory(tools, CACHES[variable]) / name, setting)
        if not self._covers_the_owners:
            return [Rule(tools, "write"), Rule(general, "write")]
        installed = [Rule(self._owners / name, "read") for name in INSTALLED_IN_CACHE]
        return [Rule(tools, "write"), Rule(self._owners, "write", general), *installed]

    @cached_property
    def folders(self) -> list[AgentFolder]:
        """Lanes use the Pythons that uv has installed for the owner, and install others beside them."""
        data = Path(self.env.get("XDG_DATA_HOME") or self.user / ".local/share")
        pythons = Path(self.env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
        return [AgentFolder(pythons, (), (".lock", ".temp", ".cache", ".gitignore"))] if pythons.is_dir() else []

    def variables(self, worktree: Path) -> dict[str, str]:
        tools = self.store / "caches"
        found = {variable: f"{tools}/{name}" for variable, name in CACHES.items()}
        found["pnpm_config_store_dir"] = f"{tools}/pnpm"
        if not self.folders:
            found["UV_PYTHON_INSTALL_DIR"] = f"{tools}/uv-pythons"
        # Else pnpm puts its store into the worktree. npm warns about this variable, which older pnpms go by.
        if (worktree / "pnpm-lock.yaml").exists():
            found["npm_config_store_dir"] = f"{tools}/pnpm"
        if " " not in str(tools):
            owners = f"-Dmaven.repo.local.tail={self.user}/.m2/repository"
            found["MAVEN_OPTS"] = f"{self.env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={tools}/m2 {owners}".strip()
        # The owner's gems stay in reach. An empty last entry stands for Ruby's own folders.
        found["GEM_PATH"] = ":".join(filter(None, map(self.env.get, ("GEM_HOME", "GEM_PATH")))) + ":"
        # A daemon would take other lanes' builds into this lane's sandbox, where their files are hidden.
        found["GRADLE_OPTS"] = f"{self.env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()
        return found if self._covers_the_owners else found | {"XDG_CACHE_HOME": f"{self.store}/cache-home"}

    @cached_property
    def _owners(self) -> Path:
        return Path(self.env.get("XDG_CACHE_HOME") or self.user / ".cache").resolve()

    @property
    def _covers_the_owners(self) -> bool:
        """That also serves the programs that write to ~/.cache whatever the variables say."""
        return self.can_mount and self._owners.is_dir() and not self.user.is_relative_to(self._owners)
