"""Keeps the pointers to the skills in the directories where Claude Code and Codex look."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ....core.coordinator.skill_pointers import PREFIX, State, is_untouched, pointer, state_of
from ....core.errors import Refusal
from ...process.disk import write_atomically
from ..files import MAX_BYTES
from .scope import FileAction, KitScope, refusing_os_errors
from .skill_texts import NAMES, built_in

KINDS = ("claude", "codex")

_FILE, _BESIDE = "SKILL.md", "SKILL.md.new"
_RECORD = "laneherd-skills.txt"
_RECORD_HEAD = "# What laneherd has installed here. `laneherd sync` does not bring back one of these that you delete."


@dataclass(frozen=True)
class SkillState:
    path: Path
    name: str
    state: State
    deleted: bool = False
    """It is missing because someone removed it, so only `sync --accept` brings it back."""


def skills_folder(scope: KitScope, kind: str) -> Path:
    return {"claude": scope.claude, "codex": scope.top / ".agents"}[kind] / "skills"


def installed_kinds(scope: KitScope) -> list[str]:
    def has_ours(folder: Path) -> bool:
        return bool(_recorded(folder)) or any(is_untouched(_read(file)) for file in _files(folder, _FILE))

    with refusing_os_errors():
        return [kind for kind in KINDS if has_ours(skills_folder(scope, kind))]


def skill_states(scope: KitScope) -> list[SkillState]:
    with refusing_os_errors():
        return [skill for kind in installed_kinds(scope) for skill in _states(skills_folder(scope, kind))]


def sync_skills(scope: KitScope, kinds: Sequence[str], accept: Sequence[Path] = ()) -> list[FileAction]:
    """`accept` names the skills that are written even though they were edited or deleted."""
    changes: list[FileAction] = []
    with refusing_os_errors():
        accepted = {file for given in accept for file in _named(scope, kinds, given)}
        for kind in kinds:
            for skill in _states(folder := skills_folder(scope, kind)):
                changes += _sync(scope, skill, skill.path in accepted)
            retired = [file for file in _files(folder, f"{_FILE}*") if file.parent.name[len(PREFIX) :] not in NAMES]
            changes += _remove(retired)
            if _recorded(folder) != set(NAMES):
                changes.append(_write(folder / _RECORD, "\n".join([_RECORD_HEAD, *NAMES, ""])))
    return changes


def remove_skills(scope: KitScope) -> list[FileAction]:
    """All that is as laneherd wrote it, and the directories that this leaves empty."""
    changes: list[FileAction] = []
    with refusing_os_errors():
        for folder in (skills_folder(scope, kind) for kind in KINDS):
            removed = _remove(_files(folder, f"{_FILE}*"))
            if (record := folder / _RECORD).is_file():
                record.unlink()
                removed.append(FileAction(record, "removed"))
            if removed:
                left = [file for file in _files(folder, _FILE) if file.parent.name[len(PREFIX) :] in NAMES]
                changes += [*removed, *(FileAction(file, "kept", "it is edited, or your own") for file in left)]
                _prune(folder, folder.parent)
    return changes


def _states(folder: Path) -> Iterator[SkillState]:
    recorded = _recorded(folder)
    for name in NAMES:
        state = state_of(_read(path := folder / f"{PREFIX}{name}" / _FILE), _wanted(name))
        yield SkillState(path, name, state, deleted=state == "missing" and name in recorded)


def _sync(scope: KitScope, skill: SkillState, accepted: bool) -> list[FileAction]:
    wanted, beside = _wanted(skill.name), skill.path.with_name(_BESIDE)
    if skill.state == "current":
        return [FileAction(skill.path, "unchanged"), *_remove([beside])]
    if accepted or not (skill.deleted or skill.state == "edited"):
        return [_write(skill.path, wanted), *_remove([beside])]
    where = [str(skill.path.relative_to(scope.root))] if scope.root else [str(skill.path), "--global"]
    command = shlex.join(["laneherd", "sync", "--accept", *where])
    if skill.deleted:
        return [*_remove([beside]), FileAction(skill.path, "kept", f"it stays deleted; to bring it back: {command}")]
    kept = FileAction(skill.path, "kept", f"it is edited, or your own; to replace it with {_BESIDE}: {command}")
    return [kept, _write(beside, wanted)] if state_of(_read(beside), wanted) in ("missing", "outdated") else [kept]


def _named(scope: KitScope, kinds: Sequence[str], given: Path) -> list[Path]:
    """The pointers that a skill's name means, or the path of one or of its folder, from here or the top."""
    known = [skills_folder(scope, kind) / f"{PREFIX}{name}" for kind in kinds for name in NAMES]
    meant = given.parent if given.name in (_FILE, _BESIDE) else given
    for start in (Path.cwd(), scope.top):
        for folder in known:
            if os.path.realpath(folder) == os.path.realpath(start / meant):
                return [folder / _FILE]
    if named := [folder / _FILE for folder in known if folder.name in (str(given), f"{PREFIX}{given}")]:
        return named
    next = f"name one like plan or {skills_folder(scope, kinds[0]) / f'{PREFIX}plan' / _FILE}"
    if scope.root:
        next += ", or add --global for one in your home directory"
    raise Refusal(f"{given} is none of laneherd's skills in {scope.top}", next)


def _wanted(name: str) -> str:
    return pointer(name, built_in(name).description)


def _recorded(folder: Path) -> set[str]:
    return {name for line in (_read(folder / _RECORD) or "").splitlines() if (name := line.partition("#")[0].strip())}


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(f"{PREFIX}*/{pattern}"))


def _read(file: Path) -> str | None:
    """Whatever is there and is no text reads as some other text, so that it is left alone."""
    if not file.is_file():
        return "" if os.path.lexists(file) else None
    with file.open("rb") as opened:
        return opened.read(MAX_BYTES).decode("utf-8-sig", "replace")


def _write(file: Path, text: str) -> FileAction:
    change = FileAction(file, "updated" if os.path.lexists(file) else "created")
    file.parent.mkdir(parents=True, exist_ok=True)
    # A link to a pointer stays a link. A link to a file of the user's is replaced, and that file stays.
    write_atomically(file.resolve() if is_untouched(_read(file)) else file, text, 0o666)
    return change


def _remove(files: Sequence[Path]) -> list[FileAction]:
    ours = [file for file in files if file.name in (_FILE, _BESIDE) and is_untouched(_read(file))]
    for file in ours:
        file.unlink(missing_ok=True)
        _prune(file.parent)
    return [FileAction(file, "removed") for file in ours]


def _prune(*folders: Path) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
