"""The files of the plugins for Claude Code and herdr, made from what `init` installs."""

import json
from collections.abc import Mapping, Sequence

import tomli_w

from ..hashes import short_hash
from .hook_settings import plugin_hooks
from .skill_pointers import plugin_pointer

NAME = "laneherd"
"""Of both plugins, and of the marketplace."""
OLDEST_HERDR = "0.8.2"
_PANE = "plans"


def claude_files(descriptions: Mapping[str, str], version: str) -> dict[str, str]:
    """A marketplace with one plugin. `descriptions` are the skills', by name."""
    files = {f"skills/{name}/SKILL.md": plugin_pointer(name, text) for name, text in descriptions.items()}
    files["hooks/hooks.json"] = _json({"hooks": plugin_hooks()})
    about = {"name": NAME, "description": "Skills and hooks for planning and coordinating work with laneherd"}
    # Claude Code updates a plugin only for a new version, and installs from a clone share one.
    version = f"{version}+{short_hash(repr(files), 8)}"
    files[".claude-plugin/plugin.json"] = _json(about | {"version": version, "author": {"name": NAME}})
    marketplace = about | {"owner": {"name": NAME}, "plugins": [about | {"source": f"./{NAME}"}]}
    inside = {f"{NAME}/{path}": text for path, text in files.items()}
    return {".claude-plugin/marketplace.json": _json(marketplace), **inside}


def herdr_files(pane_command: Sequence[str], version: str) -> dict[str, str]:
    opening = f'exec "$HERDR_BIN_PATH" plugin pane open --plugin {NAME} --entrypoint {_PANE} --direction right'
    manifest = {
        "id": NAME,
        "name": NAME,
        "version": version,
        "min_herdr_version": OLDEST_HERDR,
        "description": "The lanes and plans of laneherd, beside the pane that you are in",
        "platforms": ["linux", "macos"],
        "panes": [{"id": _PANE, "title": "laneherd plans", "placement": "split", "command": list(pane_command)}],
        "actions": [
            {
                "id": _PANE,
                "title": "Open laneherd's plans",
                "contexts": ["workspace", "pane"],
                "command": ["/bin/sh", "-c", opening],
            }
        ],
    }
    return {"herdr-plugin.toml": tomli_w.dumps(manifest)}


def _json(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"
