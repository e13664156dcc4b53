"""Claude Code runs a hook that is both in its settings and in the plugin twice, so the plugin's gives way."""

import os
from pathlib import Path

from ...adapters.git.repository import repository_at


def is_in_settings(name: str) -> bool:
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    files = [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"]
    files += [project / ".claude/settings.json", project / ".claude/settings.local.json"]
    # Claude Code finds the main worktree's personal settings from anywhere in the repository.
    if (repository := repository_at(project)) and repository.git.name == ".git":
        files.append(repository.git.parent / ".claude/settings.local.json")
    # Reading settings in earnest takes longer than a whole hook, so only those that mention this one are.
    if not (likely := [file for file in files if os.access(file, os.R_OK) and name.encode() in file.read_bytes()]):
        return False
    from ...adapters.project.kit.hooks import hooks_in

    return any(name in hooks_in(file).installed for file in likely)
