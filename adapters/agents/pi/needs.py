"""What pi needs of its sandbox. Its `models.json` may have comments, so that is searched and not parsed."""

import re
from contextlib import suppress
from pathlib import Path

from ....core.agents.profile import READ_ONLY
from ...sandbox.needs import AgentFolder, Needs
from ...sandbox.protocol import Rule
from ..acp.wishes import keyed
from ..launches import hosts_in
from ..protocol import Place
from ..providers import CLOUD_LOGINS, PROVIDERS, cloud_logins, key_variable
from .files import folder_of, keys_in, session_file, sessions_of

_PROVIDERS = PROVIDERS | {
    "anthropic": (*PROVIDERS["anthropic"], "platform.claude.com", "console.anthropic.com"),
    "openai-codex": PROVIDERS["openai"],
    "google-vertex": ("GOOGLE_*", "*.googleapis.com"),
    "azure": ("AZURE_OPENAI_*", "*.azure.com"),
}


def needs(place: Place) -> Needs:
    env, folder, models = place.env, folder_of(place.env), ""
    user, sessions = Path(env.get("HOME", "/")), sessions_of(place.worktree, env)
    with suppress(OSError):
        models = (folder / "models.json").read_text("utf-8", "replace")
    provider, slash, _ = (place.profile.model or "").partition("/")
    if not place.profile.model:
        provider, slash = str(keys_in(folder / "settings.json").get("defaultProvider") or ""), "/"
    # Without a provider it takes the first for which it finds a key.
    chosen = [provider] if provider and slash else [name for name in _PROVIDERS if name not in CLOUD_LOGINS]
    known = [_PROVIDERS.get(name, (key_variable(name),)) for name in chosen]
    rules = cloud_logins(chosen, user)
    if (file := place.session and session_file(place.session, env)) and file.parent != sessions:
        rules.append(Rule(folder.resolve() / "sessions" / file.parent.name, "read"))
    if place.profile.permissions.mode in READ_ONLY:
        rules.append(Rule(place.worktree, "read"))
    # A key there may be a command, which your own pi would run. So it is written only where a login has to be renewed.
    is_renewed = any(keyed(each).get("type") == "oauth" for each in keys_in(folder / "auth.json").values())
    if not is_renewed and (folder / "auth.json").exists():
        # Without a stand-in, nothing else would show it.
        rules.append(Rule((folder / "auth.json").resolve(), "read"))
    return Needs(
        variables=(*(each[0] for each in known), *re.findall(r"\$\{?(\w+)", models)),
        hosts=(*(host for each in known for host in each[1:]), *hosts_in(re.findall(r'"baseUrl"[^,}]*', models))),
        folders=(
            AgentFolder(
                folder,
                (*(["auth.json"] if is_renewed else []), f"sessions/{sessions.name}/"),
                ("auth.json.lock", "*.lock", "*.log*", "models-store.json"),
                ("sessions",),
                copied={"settings.json": folder / "settings.json"},
            ),
            AgentFolder(user / ".pi/pi-acp", (), ("*",)),
        ),
        rules=tuple(rules),
        login=folder / "auth.json",
    )
