"""The repository as a sandboxed worktree's programs see it.

Git cannot commit without writing beside other branches and other people's objects. So those programs get a repository
of their own, which borrows the real one's objects. Only the worktree's branch, its head and its index are taken back,
and git is never run in it outside the sandbox.
"""

import fcntl
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from ...core.text import one_line
from ..process.disk import write_atomically
from ..process.isolation.generated_files import STATE, keep, keep_link, plain_directory, stamp
from .lane_guard import SANDBOXED
from .private_config import local_remotes, private_config
from .repository import Repository
from .runner import Git, GitError

_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_BORROWED = "laneherd-shared"
_COPIED = ("HEAD", "shallow", "laneherd-id")
_COPIED_FOR_THE_WORKTREE = ("gitdir", "laneherd-copied.json", "laneherd-generated.json")
_MERGING = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE")


class _Position(BaseModel, frozen=True):
    branch: str | None = None
    """None for a detached head."""
    head: str | None = None
    tip: str | None = None
    """Of the worktree's own branch."""


class _Record(BaseModel):
    """How the two repositories stood when they last agreed."""

    branch: str | None = None
    """The worktree's own: the only one that is taken back."""
    position: _Position = _Position()
    real: str = ""
    private: str = ""
    refs: str = ""
    settings: str = ""
    packs: list[str] = []


@dataclass(frozen=True)
class PrivateRepository:
    git: Git
    """At the worktree."""
    is_mounted: bool = True
    """The sandbox shows it in the real one's place. If not, the `git` on the PATH leads there."""

    @cached_property
    def shared(self) -> Repository:
        return self.git.repository

    @cached_property
    def state(self) -> Path:
        return self.shared.own / SANDBOXED

    @cached_property
    def path(self) -> Path:
        return self.state / "git"

    @cached_property
    def own(self) -> Path:
        """The worktree's git directory in it."""
        return self.path / "worktrees" / self.state.parent.name

    @property
    def borrowed(self) -> dict[Path, Path]:
        """The real one's folders that are read where they are, by a second path. This one may cover the first."""
        folders = (self.shared.git / name for name in ("objects", "lfs", "git-crypt"))
        return {self.state.parent / _BORROWED / folder.name: folder for folder in folders if folder.is_dir()}

    @property
    def local_remotes(self) -> list[Path]:
        """As of the latest `lend`."""
        return [self.shared.git.parent / url for url in local_remotes(_read(self.state / "config"))]

    def lend(self) -> None:
        """Before a program starts. Others may be running, so only what has changed is written."""
        with self._record() as record:
            self._take_back(record)
            self._furnish(record)
            refs = _stamps_below(self.shared.git)
            if (record.real, record.refs) == (self._real_stamp(), refs) and _read(self.own / "HEAD"):
                return
            position = self._real_position(record.branch)
            has_moved = position != record.position or not _read(self.own / "HEAD")
            if has_moved:
                record.branch, record.position = position.branch or record.branch, position
            self._lend_refs(record.branch, has_moved)
            if has_moved:
                self._lend_position(record.branch, position)
            if has_moved or record.real != self._real_stamp():
                for index in (self.state.parent / "index", *self.state.parent.glob("sharedindex.*")):
                    self._lend_index(index)
                record.private = self._private_stamp(record.branch)
            record.real, record.refs = self._real_stamp(), refs

    def take_back(self) -> None:
        """After a program has ended, and before the worktree is judged. Nothing happens to one that was never lent."""
        if self.path.is_dir():
            with self._record() as record:
                self._take_back(record)

    def unsaved(self) -> str | None:
        """What exists only here."""
        if not self.path.is_dir():
            return None
        lent, refs = _packed(_read(self.state / "refs")), self._private_refs()
        with self._record() as record:
            self._take_back(record)
            # So that the owner can get at the commit that is named.
            with suppress(GitError):
                self._take_objects(record)
        if stash := refs.get("refs/stash"):
            return f"its agent has left changes in its own stash, {stash[:12]}"
        for ref, commit in refs.items():
            name = ref.removeprefix("refs/heads/")
            if name not in (ref, record.branch) and ref not in lent:
                beyond = self.git.run_blocking("rev-list", "-1", commit, "--not", "--all", ok=None)
                if beyond.returncode or beyond.stdout:
                    return f"its agent has left commits on a branch of its own, {one_line(name, 80)} at {commit[:12]}"
        return None

    def put(self, name: str, text: str) -> Path:
        """Write a file in the worktree's git directory, and return the path that it has in the sandbox."""
        self._write(self.own / name, text)
        return self.state.parent / name if self.is_mounted else self.own / name

    def get(self, name: str) -> bytes:
        return os.fsencode(_read(self.own / name))

    @contextmanager
    def _record(self) -> Generator[_Record]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.state / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            before = _read(file := self.state / "record.json")
            yield (record := _Record.model_validate_json(before or "{}"))
            if (after := record.model_dump_json()) != before:
                write_atomically(file, after)

    def _take_back(self, record: _Record) -> None:
        if record.branch is None or record.private == (now := self._private_stamp(record.branch)):
            return
        # If the real branch has moved too, that stands. The lane's files are in the worktree either way.
        if self._real_position(record.branch) != record.position:
            return
        position = self._private_position(record.branch)
        try:
            if not (position.head and position.tip):
                raise GitError("rev-parse", "it has no head", self.path)
            self._take_objects(record)
            merging = [id for id in _read(self.own / "MERGE_HEAD").split() if _ID.fullmatch(id)]
            # A commit that lacks any of its history would break the owner's repository.
            if new := {position.head, position.tip, *merging} - {record.position.head, record.position.tip}:
                commits = [f"{id}^{{commit}}" for id in new]
                self.git.run_blocking("rev-list", "--objects", "--quiet", *commits, "--not", "--all")
            self._take_index()
            self._take_position(record.branch, record.position, position, merging)
        except GitError:
            # It is damaged, so the next program gets the real state again.
            record.position, record.real = _Position(), ""
            return
        record.position, record.private = self._real_position(record.branch), now
        record.real = self._real_stamp()

    def _take_objects(self, record: _Record) -> None:
        """By way of a pack, for which git computes each id anew."""
        objects, real = self.path / "objects", self.shared.git / "objects"
        names = [f"{file.parent.name}/{file.name}" for file in objects.glob("??/*") if file.is_file()]
        ids = [id for name in names if _ID.fullmatch(id := name.replace("/", "")) and not (real / name).exists()]
        if ids:
            listing = "".join(f"{id}\n" for id in ids).encode()
            pack = self.git.run_blocking("pack-objects", "--quiet", "--stdout", input=listing, objects=objects).stdout
            self.git.run_blocking("unpack-objects", "-q", input=pack)
        for pack in objects.glob("pack/pack-*.pack"):
            if pack.name not in record.packs and pack.is_file():
                self.git.run_blocking("index-pack", "--stdin", input=pack.read_bytes())
                record.packs.append(pack.name)
        for file in self.path.glob("lfs/objects/??/??/*"):
            if file.is_file() and not (target := self.shared.git / file.relative_to(self.path)).exists():
                with file.open("rb") as content:
                    is_sound = hashlib.file_digest(content, "sha256").hexdigest() == file.name
                if is_sound:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, draft := self.state / "draft")
                    draft.replace(target)
        modules = self.own / "modules"
        if modules.resolve() == modules and modules.is_dir() and not (self.state.parent / "modules").exists():
            modules.rename(self.state.parent / "modules")

    def _take_index(self) -> None:
        """Entry by entry, so that git checks each path, and no flag hides an edit."""
        if not (index := self.own / "index").is_file():
            raise GitError("ls-files", "it has no index", self.path)
        theirs, ours = (
            set(self.git.run_blocking("ls-files", "-z", "--stage", index=each).stdout.split(b"\0"))
            for each in (index, None)
        )
        paths = {entry.partition(b"\t")[2]: entry.split()[1] for entry in theirs ^ ours if entry}
        gone = [b"0 " + b"0" * len(id) + b"\t" + path for path, id in paths.items()]
        new = sorted(entry for entry in theirs if entry.partition(b"\t")[2] in paths)
        blobs = b"".join(entry.split()[1] + b"\n" for entry in new if not entry.startswith(b"160000"))
        if blobs and b" missing" in self.git.run_blocking("cat-file", "--batch-check", input=blobs).stdout:
            raise GitError("cat-file", "its index names a file that it lacks", self.path)
        if changes := [*gone, *new]:
            self.git.run_blocking("update-index", "-z", "--index-info", input=b"\0".join([*changes, b""]))
            self.git.run_blocking("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", ok=None)

    def _take_position(self, branch: str, old: _Position, new: _Position, merging: list[str]) -> None:
        run, ref = self.git.run_blocking, f"refs/heads/{branch}"
        if new.tip != old.tip:
            run("update-ref", "-m", "committed in the sandbox", ref, str(new.tip), old.tip or "")
        if new.branch != branch:
            run("update-ref", "--no-deref", "HEAD", str(new.head))
        elif old.branch != branch:
            run("symbolic-ref", "HEAD", ref)
        if merging:
            write_atomically(self.state.parent / "MERGE_HEAD", "".join(f"{id}\n" for id in merging))
        else:
            (self.state.parent / "MERGE_HEAD").unlink(missing_ok=True)

    def _furnish(self, record: _Record) -> None:
        """All but the refs and the index. What a lane has done to the config and the hooks does not last."""
        common, own = self.shared.git, self.state.parent
        plain_directory(self.path, "refs/heads")
        (own / STATE).mkdir(exist_ok=True)
        if (self.git.cwd / ".gitmodules").exists():
            (own / "modules").mkdir(exist_ok=True)
        for second, folder in self.borrowed.items():
            keep_link(second, folder)
            plain_directory(self.path, second.relative_to(common))
            if folder.name == "git-crypt":
                keep_link(self.path / folder.name, second)
        self._write(self.path / "objects/info/alternates", f"{own / _BORROWED}/objects\n")
        self._write(self.own / "commondir", "../..\n")
        settings = repr([stamp(common / "config"), stamp(own / "config.worktree")])
        if record.settings != settings:
            write_atomically(self.state / "config", private_config(self.git))
            record.settings = settings
        self._write(self.path / "config", _read(self.state / "config"))
        hooks = [f"hooks/{file.name}" for file in common.glob("hooks/*") if file.suffix != ".sample"]
        for name in (*_COPIED, "info/exclude", "info/attributes", *hooks):
            self._copy(common / name, self.path / name)
        for name in _COPIED_FOR_THE_WORKTREE:
            self._copy(own / name, self.own / name)

    def _lend_refs(self, branch: str | None, has_moved: bool) -> None:
        """The lane keeps the refs that it has made, such as its stash."""
        wanted = ("--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags", "refs/replace")
        listing = os.fsdecode(self.git.run_blocking("for-each-ref", *wanted).stdout)
        lent, earlier = _packed(listing), _packed(_read(self.state / "refs"))
        own = set[str]() if has_moved else {f"refs/heads/{branch}"}
        packed = _packed(_read(self.path / "packed-refs"))
        refs = {ref: id for ref, id in packed.items() if ref not in earlier} | lent
        refs |= {ref: packed[ref] for ref in own & packed.keys()}
        self._write(self.path / "packed-refs", "".join(f"{refs[ref]} {ref}\n" for ref in sorted(refs)))
        for ref in self._loose_refs().keys() & lent.keys() - own:
            (self.path / ref).unlink(missing_ok=True)
        keep(self.state / "refs", listing)

    def _lend_position(self, branch: str | None, position: _Position) -> None:
        self._write(self.own / "HEAD", f"ref: refs/heads/{branch}\n" if position.branch else f"{position.head}\n")
        for name in _MERGING:
            (self.own / name).unlink(missing_ok=True)
            self._copy(self.state.parent / name, self.own / name)

    def _lend_index(self, index: Path) -> None:
        if index.exists():
            # With its time, by which git tells the entries that it cannot trust.
            shutil.copy2(index, draft := self.state / "draft")
            draft.replace(self.own / index.name)

    def _real_position(self, branch: str | None) -> _Position:
        asked = self.git.run_blocking("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", ok=None)
        head, name = [*os.fsdecode(asked.stdout).split(), "", ""][:2]
        if name.startswith("refs/heads/"):
            return _Position(branch=name.removeprefix("refs/heads/"), head=head, tip=head)
        tip = branch and self.git.run_blocking("rev-parse", "-q", "--verify", f"refs/heads/{branch}", ok=None).stdout
        return _Position(head=head, tip=os.fsdecode(tip).strip() if tip else None)

    def _private_position(self, branch: str) -> _Position:
        refs, head = self._private_refs(), _read(self.own / "HEAD").strip()
        tip = refs.get(f"refs/heads/{branch}")
        if _ID.fullmatch(head):
            return _Position(head=head, tip=tip)
        return _Position(branch=head.removeprefix("ref: refs/heads/"), head=refs.get(head[len("ref: ") :]), tip=tip)

    def _private_refs(self) -> dict[str, str]:
        refs = _packed(_read(self.path / "packed-refs")) | self._loose_refs()
        return {ref: id for ref, id in refs.items() if _ID.fullmatch(id)}

    def _loose_refs(self) -> dict[str, str]:
        files = (Path(folder, name) for folder, _, names in os.walk(self.path / "refs") for name in names)
        return {str(file.relative_to(self.path)): _read(file).strip() for file in files}

    def _real_stamp(self) -> str:
        return repr([stamp(self.state.parent / name) for name in ("HEAD", "index", "reftable/tables.list")])

    def _private_stamp(self, branch: str | None) -> str:
        files = [self.own / name for name in ("HEAD", "index", "MERGE_HEAD")]
        return repr([stamp(file) for file in (*files, self.path / f"refs/heads/{branch}", self.path / "packed-refs")])

    def _copy(self, original: Path, copy: Path) -> None:
        if original.is_symlink():
            keep_link(plain_directory(self.path, copy.parent.relative_to(self.path)) / copy.name, original.resolve())
        elif original.is_file():
            self._write(copy, os.fsdecode(original.read_bytes()), original.stat().st_mode & 0o777)

    def _write(self, file: Path, text: str, mode: int = 0o644) -> None:
        if _read(file) != text or not text:
            plain_directory(self.path, file.parent.relative_to(self.path))
            keep(file, text, mode)


def _read(file: Path) -> str:
    """Empty for all but a plain file. A lane may have put a link or a pipe in its place."""
    with suppress(OSError), os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        if stat.S_ISREG(os.fstat(opened.fileno()).st_mode) and os.path.realpath(file) == str(file):
            return os.fsdecode(opened.read())
    return ""


def _packed(listing: str) -> dict[str, str]:
    pairs = (line.partition(" ") for line in listing.split("\n"))
    return {ref: id for id, _, ref in pairs if _ID.fullmatch(id) and ref.startswith("refs/")}


def _stamps_below(common: Path) -> str:
    """Changes with every ref, since git moves each file into its place."""
    folders = [folder for name in ("heads", "remotes", "tags") for folder, _, _ in os.walk(common / "refs" / name)]
    stamps = [stamp(each) for each in (*folders, common / "packed-refs", common / "reftable/tables.list")]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()
