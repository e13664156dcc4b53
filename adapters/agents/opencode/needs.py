"""What OpenCode needs of its sandbox. Its config may have comments, so it is searched and not parsed."""

import re
from contextlib import suppress
from pathlib import Path

from ...sandbox.needs import AgentFolder, Needs
from ...sandbox.protocol import Rule
from ..launches import hosts_in, settings_directory
from ..protocol import Place
from ..providers import PROVIDERS, cloud_logins, key_variable
from .settings import PROJECT_CONFIGS

_OWN_HOSTS = ("opencode.ai", "*.opencode.ai", "models.dev")


def needs(place: Place) -> Needs:
    env, user = place.env, Path(place.env.get("HOME", "/"))
    data = settings_directory(env, "XDG_DATA_HOME", ".local/share").resolve() / "opencode"
    state = settings_directory(env, "XDG_STATE_HOME", ".local/state").resolve() / "opencode"
    config = _config_text(place)
    models = [place.profile.model] if place.profile.model else re.findall(r'"model"\s*:\s*"([^"]+/[^"]+)"', config)
    chosen = [model.partition("/")[0] for model in models]
    # Without a model it takes the one that it was last used with, or the first for which it finds a key.
    known = [PROVIDERS[name] for name in chosen or PROVIDERS.keys() - {"amazon-bedrock", "azure"} if name in PROVIDERS]
    others = [user / ".opencode", Path(env.get("OPENCODE_CONFIG_DIR") or "/dev/null")]
    configs = [settings_directory(env, "XDG_CONFIG_HOME", ".config") / "opencode", *filter(Path.is_dir, others)]
    return Needs(
        variables=(
            "OPENCODE_*",
            *map(key_variable, chosen),
            *(each[0] for each in known),
            *re.findall(r"\{env:(\w+)\}", config),
        ),
        hosts=(
            *_OWN_HOSTS,
            *(host for each in known for host in each[1:]),
            *hosts_in(re.findall(r'"baseURL"\s*:\s*"([^"]+)"', config)),
        ),
        folders=(
            *(
                AgentFolder(config, (), (".gitignore",))
                for config in configs
                if not config.is_relative_to(place.worktree)
            ),
            AgentFolder(state, (), ("*",), copied={name: state / name for name in ("model.json", "kv.json")}),
            # Its database needs the real folder around it. These two hold programs and git's config.
            *(AgentFolder(data / name, (), unseen=() if name == "bin" else ("*",)) for name in ("bin", "snapshot")),
        ),
        rules=(Rule(data, "write"), Rule(data / "auth.json", "write"), *cloud_logins(chosen, user)),
    )


def _config_text(place: Place) -> str:
    """The owner's, since a lane's own could name any variable."""
    users = settings_directory(place.env, "XDG_CONFIG_HOME", ".config") / "opencode"
    files = [users / "config.json", *(folder / name for folder in (users, place.checkout) for name in PROJECT_CONFIGS)]
    texts = [place.env.get("OPENCODE_CONFIG_CONTENT", "")]
    for file in (*files, Path(place.env.get("OPENCODE_CONFIG", ""))):
        with suppress(OSError):
            texts.append(file.read_text("utf-8", "replace"))
    return "\n".join(texts)
