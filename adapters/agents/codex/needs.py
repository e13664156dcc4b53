"""What Codex needs of its sandbox."""

import re

from ...sandbox.needs import AgentFolder, Needs
from ...sandbox.protocol import Rule
from ..launches import hosts_in, settings_directory
from ..protocol import Place
from .billing import users_config

_HOSTS = ("api.openai.com", "auth.openai.com", "chatgpt.com")
_SCRATCH = ("*.sqlite*", "log", "tmp", ".tmp", "cache", "*_cache.json", "version.json", "installation_id", "*locks")
_UNSEEN = ("shell_snapshots", "history.jsonl", "session_index.jsonl", "archived_sessions", "memories", "app-server*")


def needs(place: Place) -> Needs:
    folder, config = settings_directory(place.env, "CODEX_HOME", ".codex"), users_config(place.env)
    is_chosen_by_args = any("provider" in argument or "profile" in argument for argument in place.profile.args)
    providers = [
        each for name, each in config.model_providers.items() if is_chosen_by_args or name == config.model_provider
    ]
    keys = [name for each in providers for name in (each.env_key, *each.env_http_headers.values()) if name]
    keys += re.findall(r"""env_key\s*=\s*["']?(\w+)""", arguments := " ".join(place.profile.args))
    urls = [config.openai_base_url, config.chatgpt_base_url, *(each.base_url for each in providers)]
    is_read_only = place.profile.permissions.mode == "read-only"
    return Needs(
        variables=("CODEX_*", *keys),
        hosts=(*_HOSTS, *hosts_in([*urls, place.env.get("OPENAI_BASE_URL", ""), arguments])),
        folders=(
            AgentFolder(
                folder, ("auth.json", "sessions/"), _SCRATCH, _UNSEEN, (), {"config.toml": folder / "config.toml"}
            ),
        ),
        rules=(Rule(place.worktree, "read"),) if is_read_only else (),
        login=folder / "auth.json",
    )
