"""Files that are written again after a conflict, since no merge of their lines can be trusted."""

import posixpath
import re
from collections import Counter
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
_WORD = re.compile(rb"[\w.+@/-]+")
_VERSION = re.compile(rb"\d\.\d")


def regenerator(path: str, configured: Mapping[str, str | None]) -> str | None:
    """The command that writes it, run in its directory. The config names a file by its path or its name."""
    commands = {**_USUAL, **configured}
    return commands.get(path, commands.get(posixpath.basename(path)))


def has_lost_a_version(ancestor: bytes, lanes: bytes, bases: bytes, written: bytes) -> bool:
    """Whether a version that the lane has locked is missing from the file that was written again from the base's.

    Only words with a version count, since a hash of the whole manifest never comes back.
    """
    before, own, theirs, now = (
        Counter(filter(_VERSION.search, _WORD.findall(text))) for text in (ancestor, lanes, bases, written)
    )
    return any(now[word] < own[word] and now[word] <= theirs[word] for word in own - before)
