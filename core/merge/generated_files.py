"""Which files a program has written, so that a diff may fold them."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress

from pathspec import GitIgnoreSpec

from .lock_files import regenerator

_LOCKS = (
    *("npm-shrinkwrap.json", "composer.lock", "Pipfile.lock", "pdm.lock", "pixi.lock", "pylock.toml", "deno.lock"),
    *("flake.lock", "mix.lock", "pubspec.lock", "Podfile.lock", "Package.resolved", "packages.lock.json"),
    *("gradle.lockfile", ".terraform.lock.hcl", "go.work.sum"),
)
_ENDINGS = (".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", ".pb.cc", ".pb.h", "_pb2.py", "_pb2_grpc.py")
_SETTINGS = {
    "linguist-generated": True,
    "linguist-generated=true": True,
    "-linguist-generated": False,
    "linguist-generated=false": False,
}


class GeneratedFiles:
    def __init__(self, attributes: Mapping[str, str]) -> None:
        """`attributes` has the text of each `.gitattributes` by its folder, the outermost first."""
        self._rules = list[tuple[str, GitIgnoreSpec, bool]]()
        for folder, text in attributes.items():
            for pattern, *words in filter(None, map(str.split, text.splitlines())):
                if settings := [_SETTINGS[word] for word in words if word in _SETTINGS]:
                    with suppress(ValueError):
                        self._rules.append((folder and f"{folder}/", GitIgnoreSpec.from_lines([pattern]), settings[-1]))

    def kind_of(self, path: str, *, is_new: bool = False) -> str | None:
        """`generated` or `lock file`. The attributes overrule the well-known names, which fold no new code."""
        for folder, pattern, is_generated in reversed(self._rules):
            if path.startswith(folder) and pattern.match_file(path.removeprefix(folder)):
                return "generated" if is_generated else None
        if regenerator(path, {}) or posixpath.basename(path) in _LOCKS:
            return "lock file"
        return "generated" if path.endswith(_ENDINGS) and not is_new else None
