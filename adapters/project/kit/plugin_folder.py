"""A plugin's generated files. A record of their hashes tells them from what the user has edited or added."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ...process.disk import write_atomically
from .scope import FileAction, refusing_os_errors


@dataclass(frozen=True)
class PluginFolder:
    path: Path

    @property
    def record(self) -> Path:
        """In the format of `sha256sum`."""
        return self.path / "laneherd-files.sha256"

    def is_current(self, files: Mapping[str, str]) -> bool:
        """An edited file is out of date only if laneherd's version of it has changed since."""
        with refusing_os_errors():
            return self._recorded() == _hashes(files) and all((self.path / name).exists() for name in files)

    def write(self, files: Mapping[str, str]) -> list[FileAction]:
        """What was done to the folder, and then the edited files, which stay."""
        with refusing_os_errors():
            before, wanted, is_new = self._recorded(), _hashes(files), not self.record.exists()
            found = {name: self._hash(name) for name in files}
            edited = [name for name in files if found[name] not in (None, wanted[name], before.get(name))]
            stale = [name for name in files if name not in edited and found[name] != wanted[name]]
            # It may be laneherd's home, which is private.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._delete({name: hash for name, hash in before.items() if name not in files})
            for name in stale:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.path / name, files[name], 0o666)
            after = wanted | {name: before[name] for name in edited if name in before}
            if after != before:
                write_atomically(self.record, "".join(f"{hash}  {name}\n" for name, hash in after.items()), 0o666)
        action = "created" if is_new else "updated" if stale or after != before else "unchanged"
        note = "it is edited; for laneherd's version, delete it and run: laneherd sync --global"
        return [FileAction(self.path, action), *(FileAction(self.path / name, "kept", note) for name in edited)]

    def remove(self) -> list[FileAction]:
        with refusing_os_errors():
            self._delete(self._recorded())
            self.record.unlink(missing_ok=True)
            self._prune(self.record)
            left = sorted(file for file in self.path.rglob("*") if not file.is_dir())
        kept = [FileAction(file, "kept", "it is edited, or your own") for file in left]
        return [FileAction(self.path, "removed"), *kept]

    def _recorded(self) -> dict[str, str]:
        lines = self.record.read_text(errors="replace").splitlines() if self.record.exists() else []
        return {name: hash for hash, _, name in (line.partition("  ") for line in lines) if name}

    def _hash(self, name: str) -> str | None:
        return sha256(file.read_bytes()).hexdigest() if (file := self.path / name).exists() else None

    def _delete(self, recorded: Mapping[str, str]) -> None:
        for name, hash in recorded.items():
            if self._hash(name) == hash:
                (self.path / name).unlink()
            self._prune(self.path / name)

    def _prune(self, file: Path) -> None:
        for folder in file.relative_to(self.path).parents:
            with suppress(OSError):
                (self.path / folder).rmdir()


def _hashes(files: Mapping[str, str]) -> dict[str, str]:
    return {name: sha256(text.encode(errors="surrogateescape")).hexdigest() for name, text in files.items()}
