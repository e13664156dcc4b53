"""The files that `init` writes beside the config, and the receipt by which `uninstall` knows them unedited."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ....core.setup.first_config import SCHEMA_FILE, points_at_schema
from ...process.disk import write_atomically
from ..files import yaml_file
from .scope import FileAction, refusing_os_errors


@dataclass(frozen=True)
class SettingsFolder:
    folder: Path
    receipt: Path

    @property
    def config(self) -> Path:
        return yaml_file(self.folder, "config")

    def config_text(self) -> str | None:
        if not os.path.lexists(self.config):
            return None
        return self.config.read_text("utf-8-sig", "replace") if self.config.is_file() else ""

    def add(self, texts: Mapping[str, str]) -> list[FileAction]:
        """By their path in the folder. What is there already stays."""
        changes: list[FileAction] = []
        with refusing_os_errors():
            for name, text in texts.items():
                if os.path.lexists(file := self.folder / name):
                    changes.append(FileAction(file, "kept", "a file of that name was there already"))
                    continue
                file.parent.mkdir(parents=True, exist_ok=True)
                self._note(name, text)
                write_atomically(file, text, 0o666)
                changes.append(FileAction(file, "created"))
        return changes

    def keep_schema(self, text: str) -> list[FileAction]:
        """It is nobody's to edit, and follows the installed version."""
        if not points_at_schema(self.config_text() or ""):
            return []
        with refusing_os_errors():
            existed = (file := self.folder / SCHEMA_FILE).is_file()
            if existed and _digest_of(file) == _digest(text):
                return [FileAction(file, "unchanged")]
            if not existed or SCHEMA_FILE in self._noted():
                self._note(SCHEMA_FILE, text)
            write_atomically(file, text, 0o666)
        return [FileAction(file, "updated" if existed else "created")]

    def removable(self) -> list[Path]:
        """What is as `init` wrote it, but for a schema that a config which stays points at."""
        noted = {self.folder / name: digest for name, digest in self._noted().items()}
        unedited = [file for file, digest in noted.items() if not file.is_symlink() and _digest_of(file) == digest]
        needed = self.config not in unedited and points_at_schema(self.config_text() or "")
        return [file for file in unedited if not (needed and file.name == SCHEMA_FILE)]

    def remove(self) -> list[FileAction]:
        with refusing_os_errors():
            noted, gone = self._noted(), self.removable()
            for file in gone:
                file.unlink()
            if not any(os.path.lexists(self.folder / name) for name in noted):
                self.receipt.unlink(missing_ok=True)
            for folder in sorted({self.folder, *(file.parent for file in gone)}, reverse=True):
                with suppress(OSError):
                    folder.rmdir()
            notes = {self.folder / name: "it is edited" for name in noted}
            if points_at_schema(self.config_text() or ""):
                notes[self.folder / SCHEMA_FILE] = "the config points at it"
            kept = [file for file in sorted(self.folder.rglob("*")) if not file.is_dir() and file != self.receipt]
        changes = [FileAction(file, "removed") for file in gone]
        return changes + [FileAction(file, "kept", notes.get(file, "init did not write it here")) for file in kept]

    def _note(self, name: str, text: str) -> None:
        write_atomically(self.receipt, json.dumps(self._noted() | {name: _digest(text)}))

    def _noted(self) -> dict[str, str]:
        """Without a receipt that can be read, everything counts as the user's."""
        try:
            return dict(json.loads(self.receipt.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}


def _digest(text: str) -> str:
    return sha256(text.strip().encode()).hexdigest()


def _digest_of(file: Path) -> str | None:
    """The same after git or an editor has changed the line ends."""
    return _digest(file.read_text("utf-8-sig", "replace")) if file.is_file() else None
