"""What OpenCode needs of its sandbox. Its config may have comments, so it is searched and not parsed."""

import re
from contextlib import suppress
from pathlib import Path

from ...sandbox.needs import Folder, Needs
from ...sandbox.protocol import Rule
from ..launches import hosts_in, settings_directory
from ..protocol import Place
from .settings import PROJECT_CONFIGS

_OWN_HOSTS = ("opencode.ai", "*.opencode.ai", "models.dev")
_PROVIDERS = {
    "anthropic": ("ANTHROPIC_*", "api.anthropic.com"),
    "openai": ("OPENAI_*", "api.openai.com", "auth.openai.com", "chatgpt.com"),
    "google": ("G[EO]*_API_KEY", "generativelanguage.googleapis.com"),
    "google-vertex": ("GOOGLE_APPLICATION_CREDENTIALS", "*.googleapis.com"),
    "amazon-bedrock": ("AWS_*", "*.amazonaws.com"),
    "azure": ("AZURE_*", "*.azure.com"),
    "github-copilot": ("COPILOT_*", "*.githubcopilot.com", "api.github.com"),
    "openrouter": ("OPENROUTER_*", "openrouter.ai"),
    "xai": ("XAI_*", "api.x.ai"),
    "groq": ("GROQ_*", "api.groq.com"),
    "mistral": ("MISTRAL_*", "api.mistral.ai"),
    "deepseek": ("DEEPSEEK_*", "api.deepseek.com"),
}
"""Each one's variables, and then its hosts."""
_CLOUD_LOGINS = {"amazon-bedrock": ".aws", "google-vertex": ".config/gcloud"}


def needs(place: Place) -> Needs:
    env = place.env
    data = settings_directory(env, "XDG_DATA_HOME", ".local/share").resolve() / "opencode"
    state = settings_directory(env, "XDG_STATE_HOME", ".local/state").resolve() / "opencode"
    config = _config_text(place)
    models = [place.profile.model] if place.profile.model else re.findall(r'"model"\s*:\s*"([^"]+/[^"]+)"', config)
    chosen = [model.partition("/")[0] for model in models]
    # Without a model it takes the one that it was last used with, or the first for which it finds a key.
    known = [
        _PROVIDERS[name] for name in chosen or _PROVIDERS.keys() - {"amazon-bedrock", "azure"} if name in _PROVIDERS
    ]
    by_name = [f"{name.upper().replace('-', '_')}_API_KEY" for name in chosen]
    clouds = [Path(env.get("HOME", "/"), _CLOUD_LOGINS[name]).resolve() for name in chosen if name in _CLOUD_LOGINS]
    others = [Path(env.get("HOME", "/"), ".opencode"), Path(env.get("OPENCODE_CONFIG_DIR") or "/dev/null")]
    configs = [settings_directory(env, "XDG_CONFIG_HOME", ".config") / "opencode", *filter(Path.is_dir, others)]
    return Needs(
        variables=("OPENCODE_*", *by_name, *(each[0] for each in known), *re.findall(r"\{env:(\w+)\}", config)),
        hosts=(
            *_OWN_HOSTS,
            *(host for each in known for host in each[1:]),
            *hosts_in(re.findall(r'"baseURL"\s*:\s*"([^"]+)"', config)),
        ),
        folders=(
            *(Folder(config, (), (".gitignore",)) for config in configs if not config.is_relative_to(place.worktree)),
            Folder(state, (), ("*",), copied={name: state / name for name in ("model.json", "kv.json")}),
            # Its database needs the real folder around it. These two hold programs and git's config.
            *(Folder(data / name, (), unseen=() if name == "bin" else ("*",)) for name in ("bin", "snapshot")),
        ),
        rules=(Rule(data, "write"), Rule(data / "auth.json", "write"), *(Rule(path, "read") for path in clouds)),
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
