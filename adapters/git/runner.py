"""The questions that everyone asks git."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from ...core.errors import Refusal
from .answers import ID, AnswerCache, are_ids
from .command import GitCommand
from .command import GitError as GitError
from .gitlinks import LIST_INDEX, gitlinks_in, may_have_gitlinks
from .repository import git_directory, repository_at

MINIMUM = (2, 38)

_PLAIN_REF = re.compile(r"refs/stash|refs/(heads|remotes)(/\w[\w-]*(\.[\w-]+)*)+(?<!\.lock)")
_LOOSE_REF = re.compile(rf"({ID})\n".encode())
_FROM_AN_ID = re.compile(rf"{ID}(?=[:^])(\^\d?|\^{{tree}}|\^{{commit}})?(:(?!\.\.?/)[^\0]*)?")
_FILES_PER_CALL = 100
_IDS = AnswerCache[str]()


@dataclass(frozen=True)
class Worktree:
    path: Path
    branch: str | None
    is_bare: bool = False


class Git(GitCommand):
    async def resolve(self, name: str) -> str | None:
        if name == "HEAD" and (head := self.plain_head()):
            return head[1]
        if commit := self._in_own_file(name):
            return commit
        if self._at_its_top and (_PLAIN_REF.fullmatch(name) or _FROM_AN_ID.fullmatch(name)):
            # With ^{commit} a caller asks whether it is still there.
            question = None if name.startswith("refs/") or name.endswith("^{commit}") else (self.objects_key, name)
            if known := _IDS.get(question):
                return known
            with suppress(GitError):
                if found := (await self._objects("info", [name]))[0]:
                    return _IDS.keep(question, found.id)
                # A path may lead to what is not among our objects, such as a submodule's commit.
                if ":" not in name:
                    return None
        return await self.text("rev-parse", "--verify", "--quiet", name, ok=(0, 1)) or None

    def _in_own_file(self, ref: str) -> str | None:
        """A branch that has moved lately has a file, which git replaces whole."""
        if _PLAIN_REF.fullmatch(ref) and not self._is_redirected:
            with suppress(OSError, GitError):
                if found := _LOOSE_REF.fullmatch((self.repository.git / ref).read_bytes()):
                    return found[1].decode()
        return None

    def plain_head(self) -> tuple[str | None, str] | None:
        """The branch that is checked out, if one is, and the commit. None where its files do not simply say so."""
        if self._is_redirected:
            return None
        with suppress(OSError):
            named = os.fsdecode((git_directory(self.cwd) / "HEAD").read_bytes()).removeprefix("ref: ").rstrip("\n")
            if are_ids(named):
                return None, named
            if named.startswith("refs/heads/") and (commit := self._in_own_file(named)):
                return named.removeprefix("refs/heads/"), commit
        return None

    async def gitlinks(self) -> list[str]:
        """The submodules in the index, whether or not .gitmodules declares them."""
        if self._at_its_top and not may_have_gitlinks(git_directory(self.cwd) / "index"):
            return []
        return gitlinks_in(await self.names(*LIST_INDEX))

    async def branch_head(self, branch: str) -> str | None:
        return await self.resolve(f"refs/heads/{branch}")

    async def tip(self, branch: str) -> str:
        """Of a local branch by its name, or of any by its whole ref."""
        if head := await (self.resolve(branch) if branch.startswith("refs/") else self.branch_head(branch)):
            return head
        branch = branch.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        raise Refusal(f'the branch "{branch}" does not exist or has no commit', "commit to it, or set base_branch")

    async def branches(self) -> list[str]:
        return (await self.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).splitlines()

    async def current_branch(self) -> str | None:
        if head := self.plain_head():
            return head[0]
        return (await self.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))).removeprefix("refs/heads/") or None

    async def is_ancestor(self, older: str, newer: str) -> bool:
        if await self._is_at_or_just_before(older, newer):
            return True
        return (await self.run("merge-base", "--is-ancestor", older, newer, ok=(0, 1))).returncode == 0

    async def fork_point(self, one: str, other: str) -> str:
        return (await self.fork_points(one, other))[0]

    async def fork_points(self, one: str, other: str) -> list[str]:
        """There are several where the histories have crossed."""
        if await self._is_at_or_just_before(one, other):
            return [one]
        return (await self.text("merge-base", "--all", one, other)).split()

    async def _is_at_or_just_before(self, one: str, other: str) -> bool:
        """Most work is one commit, or none yet, and then no history has to be searched."""
        return are_ids(one, other) and one in (await self.resolve(f"{other}^0"), await self.resolve(f"{other}^"))

    async def tree_of(self, name: str) -> str:
        """For an id, so that commits with one tree share their answers. Any other name stays as it is."""
        return (are_ids(name) and await self.resolve(f"{name}^{{tree}}")) or name

    async def changed(self, old: str, new: str) -> list[str]:
        """Both names of a renamed file."""
        return list(await self.changed_blobs(old, new))

    async def changed_blobs(self, old: str, new: str) -> dict[str, tuple[str, str]]:
        """By path, the object before and after. A side that lacks the path has an id of zeros."""
        return _blobs_in(await self.tree_diff(old, new))

    async def tree_diff(self, old: str, new: str) -> list[str]:
        """In the raw format: for each path its details, and then itself."""
        old, new = await self.tree_of(old), await self.tree_of(new)
        if old == new and are_ids(old):
            return []
        return await self.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)

    async def raw_diff(self, *args: str) -> dict[str, tuple[str, str]]:
        """As `changed_blobs`, from any diff in the raw format, with `-z` and without renames."""
        return _blobs_in(await self.names(*args))

    async def file(self, commit: str, path: str) -> bytes | None:
        blob = await self.resolve(f"{commit}:{path}")
        [found] = await self._objects("contents", [blob]) if blob else [None]
        return found.content if found and found.kind == "blob" else None

    async def has(self, id: str) -> bool:
        return await self._objects("info", [id]) != [None]

    async def sizes(self, ids: Collection[str]) -> dict[str, int]:
        """Of those that are blobs."""
        return {each.id: each.size for each in await self._objects("info", ids) if each and each.kind == "blob"}

    async def blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        """What is no blob reads as empty, and what is missing is left out."""
        found = filter(None, await self._objects("contents", ids))
        return {each.id: each.content if each.kind == "blob" else b"" for each in found}

    async def files(self, names: Collection[str]) -> dict[str, bytes]:
        """The same for names of the form `COMMIT:PATH`, where a link is followed."""
        if not names:
            return {}
        asked = b"".join(os.fsencode(name) + b"\0" for name in names)
        output = (await self.run("cat-file", "--batch", "--follow-symlinks", "-z", input=asked)).stdout
        found, at = dict[str, bytes](), 0
        for name in names:
            if output.startswith(missing := os.fsencode(name) + b" missing\n", at):
                at += len(missing)
                continue
            start = output.index(b"\n", at) + 1
            *_, kind, size = output[at:start].split()
            at = start + int(size) + 1
            found[name] = output[start : at - 1] if kind == b"blob" else b""
        return found

    async def store(self, content: bytes) -> str:
        return await self.text("hash-object", "-w", "--stdin", input=content)

    async def tree_with(self, tree: str, blobs: Mapping[str, str]) -> str:
        """`tree` with these plain files in it."""
        entries = (part for path, blob in blobs.items() for part in ("--cacheinfo", f"100644,{blob},{path}"))
        # Unlike --index-info, this fails where a path is a directory's or is refused.
        parts, size = [*entries], 2 * _FILES_PER_CALL
        return await self.edited_tree(tree, *(("--add", *parts[n : n + size]) for n in range(0, len(parts), size)))

    async def edited_tree(self, tree: str, *updates: Sequence[str], input: bytes = b"") -> str:
        """Each update is the options of one `update-index`. No index or working file of anyone's is touched."""
        with TemporaryDirectory() as directory:
            index = Path(directory, "index")
            await self.run("read-tree", tree, index=index)
            for options in updates:
                await self.run("update-index", *options, input=input, index=index)
            return (await self.run("write-tree", index=index)).stdout.decode().strip()

    async def signs_commits(self) -> bool:
        return await self.setting("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"

    async def commit_tree(self, tree: str, parents: Sequence[str], message: str, *, sign: bool = False) -> str:
        options = [part for parent in parents for part in ("-p", parent)]
        if sign and await self.signs_commits():
            options.append("-S")
        return await (await self.as_author()).text("commit-tree", *options, tree, input=message.encode())

    async def scratch_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        """One that only serves a merge or a test, and never lands. So one from a moment ago will do."""
        tree = await self.tree_of(tree)
        question = (self.objects_key, tree, *parents, message) if are_ids(tree, *parents) else None
        if (known := _IDS.get(question)) and await self.has(known):
            return known
        return _IDS.keep(question, await self.commit_tree(f"{tree}^{{tree}}", parents, message))

    async def as_author(self) -> Self:
        """The user's own identity, and ours where git knows of none."""
        if await self.setting("var", "GIT_COMMITTER_IDENT", ok=(0, 128)):
            return self
        ours = {"NAME": "laneherd", "EMAIL": "laneherd@localhost"}
        return self.with_env(**{f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in ours.items()})

    async def worktrees(self) -> list[Worktree]:
        """The main one first."""
        found: list[Worktree] = []
        for entry in (await self.text("worktree", "list", "--porcelain", "-z")).split("\0\0"):
            if fields := {name: value for name, _, value in (f.partition(" ") for f in entry.split("\0") if f)}:
                branch = fields.get("branch", "").removeprefix("refs/heads/") or None
                found.append(Worktree(Path(fields["worktree"]), branch, "bare" in fields))
        # Of a submodule, and after --separate-git-dir, git names the git directory in the main one's place.
        if not found[0].is_bare and (repository := repository_at(self.cwd)):
            main = repository.root if repository.own == repository.git else repository.noted_checkout
            found[0] = replace(found[0], path=main or found[0].path)
        return found

    async def require_version(self) -> None:
        version = (await self.text("version")).split()[2]
        if tuple(map(int, version.split(".")[:2])) < MINIMUM:
            raise Refusal(f"git {version} is too old", "install git 2.38 or later")


def _blobs_in(fields: Sequence[str]) -> dict[str, tuple[str, str]]:
    sides = (details.split()[2:4] for details in fields[::2])
    return {path: (before, after) for path, (before, after) in zip(fields[1::2], sides, strict=True)}
