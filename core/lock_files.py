"""Files that are written again after a conflict, since no merge of their lines can be trusted."""

import posixpath
from collections.abc import Mapping

# Each keeps the versions that are locked already.
_USUAL = {
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "package-lock.json": "npm install --package-lock-only --ignore-scripts",
    "pnpm-lock.yaml": "pnpm install --lockfile-only --no-frozen-lockfile",
    "yarn.lock": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun.lock": "bun install --lockfile-only",
    "Cargo.lock": "cargo update --workspace",
    "go.sum": "go mod tidy",
    "Gemfile.lock": "bundle lock",
}


def regenerator(path: str, configured: Mapping[str, str | None]) -> str | None:
    """The command that writes it, run in its directory. The config names a file by its path or its name."""
    commands = {**_USUAL, **configured}
    return commands.get(path, commands.get(posixpath.basename(path)))
