"""What Claude Code needs of its sandbox."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from ...sandbox.needs import AgentFolder, Needs
from ...sandbox.protocol import Rule
from ..launches import hosts_in, settings_directory
from ..protocol import Place
from .logs import log_of
from .settings import settings_in

CONFIG_DIR = "CLAUDE_CONFIG_DIR"
_HOSTS = ("api.anthropic.com", "claude.ai", "platform.claude.com", "console.anthropic.com")
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*", ".aws", "*.amazonaws.com"),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud", "*.googleapis.com"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*", ".azure", "*.azure.com"),
}
"""By the switch for each: its variables, its folder and its hosts."""
_SCRATCH = (
    *("todos", "tasks", "plans", "debug", "statsig", "telemetry", "cache", "file-history", "paste-cache"),
    *("image-cache", "stats-cache.json", ".oauth_refresh.lock*", ".storage-write.lock*"),
)
_UNSEEN = ("projects", "shell-snapshots", "session-env", "history.jsonl", "backups", "ide", ".claude.json*", "*.lock")
_LONGEST_FOLDER_NAME = 200
"""Beyond it, the name of a directory's folder of sessions ends in a hash that only Claude Code can compute."""


def needs(place: Place) -> Needs:
    folder, user = settings_directory(place.env, CONFIG_DIR, ".claude").resolve(), Path(place.env.get("HOME", "/"))
    env = {**place.env, **settings_in(folder / "settings.json").env}
    clouds = [cloud for switch, cloud in _CLOUDS.items() if env.get(switch, "0") not in ("", "0", "false")]
    logins = [user / name for _, name, _ in clouds] + [Path(env[name]) for name, _, _ in clouds if name in env]
    rules = [Rule(path.resolve(), "read") for path in logins]
    rules.append(Rule(folder / _sessions_of(place.checkout) / "memory", "read"))
    kept = [".credentials.json", f"{_sessions_of(place.worktree)}/"]
    if log := place.session and log_of(place.session, place.env):
        rules.append(Rule(folder / "projects" / log.parent.name, "read" if place.fork else "write"))
    if sys.platform == "darwin":
        rules.append(Rule(user / "Library/Keychains", "write"))
    memory = settings_directory(place.env, CONFIG_DIR, "") / ".claude.json"
    return Needs(
        variables=("ANTHROPIC_*", "CLAUDE_CODE_*", *(variables for variables, _, _ in clouds)),
        hosts=(*_HOSTS, *(hosts for _, _, hosts in clouds), *hosts_in(_addresses(env))),
        folders=(AgentFolder(folder, tuple(kept), _SCRATCH, _UNSEEN, ("sessions",), {".claude.json": memory}),),
        rules=tuple(rule for rule in rules if rule.path != folder / kept[1]),
        login=folder / ".credentials.json",
    )


def _sessions_of(directory: Path) -> str:
    # It counts in UTF-16.
    name = re.sub(r"[^a-zA-Z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", str(directory.resolve()))
    return f"projects/{name}" if len(name) <= _LONGEST_FOLDER_NAME else "projects"


def _addresses(env: Mapping[str, str]) -> list[str]:
    return [url for name, url in env.items() if re.fullmatch(r"ANTHROPIC_\w*BASE_URL", name)]
