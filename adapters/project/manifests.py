"""The packages of a commit, read from git, so that no file in a worktree has a say in which commands judge it."""

import os
from collections.abc import Collection, Sequence

from ...core.checks.packages import MANIFESTS, READ, Tree
from ..git.runner import Git

_MAX_KEPT = 8
_KEPT: dict[str, tuple[frozenset[str], dict[str, str]]] = {}


async def tree_in(git: Git, commit: str, before: str, exclude: Sequence[str]) -> Tree:
    """Both are the ids of commits or trees. `before` is what the change was made to."""
    files, texts = await _contents(git, commit)
    earlier = None
    if texts:
        old_files, old_texts = await _contents(git, before)
        earlier = Tree(old_files.__contains__, lambda path: old_texts.get(path, ""), exclude)
    return Tree(files.__contains__, lambda path: texts.get(path, ""), exclude, texts.keys(), earlier)


async def _contents(git: Git, commit: str) -> tuple[frozenset[str], dict[str, str]]:
    """All files, and where there are packages, the text of those that commands are detected from."""
    if (contents := _KEPT.get(commit)) is None:
        files = frozenset(await git.names("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit))
        wanted = [path for path in files if path.rpartition("/")[2] in READ]
        has_packages = any("/" in path and path.rpartition("/")[2] in MANIFESTS for path in wanted)
        contents = files, await _texts(git, commit, wanted) if has_packages else {}
        if len(_KEPT) >= _MAX_KEPT:
            _KEPT.clear()
        _KEPT[commit] = contents
    return contents


async def _texts(git: Git, commit: str, paths: Collection[str]) -> dict[str, str]:
    names = [os.fsencode(f"{commit}:{path}") for path in paths]
    output = (await git.run("cat-file", "--batch", "--follow-symlinks", "-z", input=b"\0".join(names) + b"\0")).stdout
    texts, at = dict[str, str](), 0
    for path, name in zip(paths, names, strict=True):
        if output.startswith(missing := name + b" missing\n", at):
            at += len(missing)
            continue
        start = output.index(b"\n", at) + 1
        *_, kind, size = output[at:start].split()
        at = start + int(size) + 1
        texts[path] = output[start : at - 1].decode("utf-8-sig", "replace") if kind == b"blob" else ""
    return texts
