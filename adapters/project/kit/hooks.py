"""Entering a coordinator's hooks and status line in Claude Code's settings, and taking them out again."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ....core.coordinator import hook_settings
from ....core.coordinator.hook_settings import HOOKS, PLUGIN_ID, STATUS_LINE, UnreadableSettings, read_hooks
from ...git.repository import repository_at
from ...process.disk import write_atomically
from .scope import FileAction, KitScope

_LOCAL = ".claude/settings.local.json"
_EXCLUSION = f"# Added by laneherd init\n/{_LOCAL}\n"


@dataclass(frozen=True)
class HookState:
    path: Path
    missing: list[str]
    installed: list[str]
    problem: str | None = None
    """Why the file cannot be read."""
    disabled: bool = False
    """The file switches all hooks off, with `disableAllHooks`."""
    plugin: bool | None = None
    """Whether the file enables the plugin, if it names that."""


def settings_file(scope: KitScope) -> Path:
    """A project's is the personal one: each person consents to hooks, and a teammate may not have laneherd."""
    return scope.root / _LOCAL if scope.root else scope.claude / "settings.json"


def hook_state(scope: KitScope) -> HookState:
    return hooks_in(settings_file(scope))


def hooks_in(path: Path) -> HookState:
    names = [hook.name for hook in HOOKS]
    try:
        found = read_hooks(_read(path))
    except UnreadableSettings as why:
        return HookState(path, names, [], str(why))
    missing = [name for name in names if name not in found.installed]
    plugin = bool(found.plugins[PLUGIN_ID]) if PLUGIN_ID in found.plugins else None
    return HookState(path, missing, found.installed, None, found.disabled, plugin)


def has_plugin(scope: KitScope) -> bool:
    """Whether chats there get the skills and hooks from it. The nearest settings that name it decide."""
    files = [settings_file(scope), scope.claude / "settings.json", settings_file(KitScope(None, scope.env))]
    return next((enabled for file in files if (enabled := hooks_in(file).plugin) is not None), False)


def add_hooks(scope: KitScope) -> list[FileAction]:
    path = settings_file(scope)
    existed = path.exists()
    try:
        before = _read(path)
        in_the_way = _other_status_line(scope)
        after = hook_settings.with_hooks(before, status_line=in_the_way is None)
        if after == before:
            return [FileAction(path, "unchanged")]
        _write(path, after)
    except UnreadableSettings as why:
        again = f"laneherd init{scope.flag} --hooks"
        return [FileAction(path, "kept", f"no hooks were added: {why}; put that right, and run {again} again")]
    if not existed:
        _keep_out_of_git(scope)
    if in_the_way and in_the_way.path == path:
        return [FileAction(path, "updated", in_the_way.note)]
    return [FileAction(path, "updated" if existed else "created"), *filter(None, [in_the_way])]


def remove_hooks(scope: KitScope) -> list[FileAction]:
    path = settings_file(scope)
    try:
        after = hook_settings.without_hooks(before := _read(path))
        if after == before:
            return []
        if path.is_symlink() or not hook_settings.is_empty(after):
            _write(path, after)
            return [FileAction(path, "updated", "the hooks were taken out")]
    except UnreadableSettings as why:
        return [FileAction(path, "kept", f"{why}; if it has entries that run laneherd hook, remove them by hand")]
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()
    if (exclude := _exclude_file(scope)) and _EXCLUSION in (rules := _rules(exclude)):
        write_atomically(exclude, rules.replace(_EXCLUSION, ""), 0o666)
    return [FileAction(path, "removed")]


def _other_status_line(scope: KitScope) -> FileAction | None:
    """One that ours would replace, or hide: a project's personal settings beat its shared ones and the user's."""
    note = f"your status line stays; laneherd's is the command: laneherd hook {STATUS_LINE}"
    below = [scope.claude / "settings.json", settings_file(KitScope(None, scope.env))] if scope.root else []
    for path in [settings_file(scope), *below]:
        try:
            if (found := read_hooks(_read(path))).has_status_line:
                return None if found.status_line.runs(STATUS_LINE) else FileAction(path, "kept", note)
        except UnreadableSettings as why:
            return FileAction(path, "kept", f"{why}; it may have a status line, so none was added")
    return None


def _keep_out_of_git(scope: KitScope) -> None:
    """Claude Code does that only for a file that it made itself."""
    if not (exclude := _exclude_file(scope)):
        return
    env = {name: value for name, value in scope.env.items() if not name.startswith("GIT_")}
    asked = subprocess.run(["git", "check-ignore", "--quiet", _LOCAL], cwd=scope.root, env=env, capture_output=True)
    if asked.returncode == 1 and _EXCLUSION not in (rules := _rules(exclude)):
        exclude.parent.mkdir(exist_ok=True)
        line_end = "" if rules[-1:] in ("", "\n") else "\n"
        write_atomically(exclude, rules + line_end + _EXCLUSION, 0o666)


def _exclude_file(scope: KitScope) -> Path | None:
    repository = scope.root and repository_at(scope.root)
    return (repository.git / "info" / "exclude").resolve() if repository else None


def _rules(exclude: Path) -> str:
    return exclude.read_bytes().decode(errors="surrogateescape") if exclude.exists() else ""


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UnreadableSettings("it is not UTF-8 text") from None
    except OSError as error:
        raise UnreadableSettings(f"it cannot be read ({error.strerror})") from None


def _write(path: Path, text: str) -> None:
    """Through a symlink, as people keep their settings with their dotfiles."""
    file = path.resolve()
    try:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text, 0o666)
            return
        mode = file.stat().st_mode & 0o777
        if not (mode & 0o222 and os.access(file, os.W_OK)):
            raise UnreadableSettings("it is read-only")
        write_atomically(file, text)
        file.chmod(mode)
    except OSError as error:
        raise UnreadableSettings(f"it cannot be written ({error.strerror})") from None
