"""Running git: unattended, guarded, within a time limit, and not again for an answer that is known."""

import asyncio
import os
import re
import signal
import subprocess
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Self
from weakref import WeakValueDictionary

from ...core.errors import Refusal
from ...core.text import plain
from ..process.environment import credentials_in, for_git
from ..process.masking import Mask
from ..process.supervisor import GRACE, signal_group
from .answers import MAX_BYTES, AnswerCache, config_key, is_about_objects, objects_key
from .lane_guard import guarding_options
from .object_reader import Command, GitObject, ReadFailed, read_objects
from .repository import Repository, repository_at, repository_with_top
from .shim import PRIVATE_GIT

TIMEOUT = 900

Wrapper = Callable[[Sequence[str], Mapping[str, str]], tuple[Sequence[str], Mapping[str, str]]]
"""From a program's arguments and environment to those of another that runs it."""

_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true", "LANGUAGE": "C"}
"""Some failures can be told apart only by their words. Unlike LC_ALL, LANGUAGE leaves hooks their encoding."""
_OVERRULED = {
    "diff": ("diff.autoRefreshIndex=true", "diff.ignoreSubmodules=untracked"),
    **dict.fromkeys(("log", "reflog"), ("i18n.logOutputEncoding=UTF-8",)),
    **dict.fromkeys(("commit", "commit-tree"), ("i18n.commitEncoding=UTF-8",)),
}
"""By command, the settings of which a user's own value would change what is read or written."""
_ANSWERS = AnswerCache[subprocess.CompletedProcess[bytes]]()
_TURNS = WeakValueDictionary[Path, asyncio.Lock]()
_HALF_MADE = re.compile(rb"fatal: .*worktrees/[^/\n]+/(HEAD|commondir)\b")
"""What stops a fetch, or a look at the worktrees, before it has had an effect, while a worktree comes or goes."""


class GitError(Refusal):
    def __init__(self, command: str, output: str, cwd: Path) -> None:
        self.output = plain(output).strip()
        super().__init__(f"git {command} failed: {self.output[-2000:]}", f"look at: git -C {cwd} status")


@dataclass(frozen=True)
class GitCommand:
    cwd: Path
    env: Mapping[str, str]
    secrets: Callable[[], Iterable[str]] = field(default=tuple, repr=False, compare=False)
    """Gives the values to mask in an error beside the credentials in `env`, since a hook may print anything."""
    through: Wrapper | None = field(default=None, repr=False, compare=False)
    """Puts each call into the sandbox."""

    def at(self, cwd: Path) -> Self:
        return replace(self, cwd=cwd)

    def with_env(self, **variables: str) -> Self:
        return replace(self, env={**self.env, **variables})

    async def run(
        self, *args: str | Path, input: bytes = b"", ok: Sequence[int] | None = (0,), index: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """`ok` has the exit codes that are answers; None accepts any."""
        words = (*map(str, args),)
        question = (self.objects_key, words) if is_about_objects(words) and not input else None
        if known := _ANSWERS.get(question):
            return known
        call = partial(self.run_blocking, *args, input=input, ok=None, index=index)
        done = await asyncio.to_thread(call)
        holds_turn = args[_command_in(args) :][:2] in (("worktree", "add"), ("worktree", "remove"))
        if done.returncode and _HALF_MADE.search(done.stderr) and not holds_turn:
            async with self.worktree_turn:
                done = await asyncio.to_thread(call)
        self._require(args, done, ok)
        # A failure may be for an object that has yet to be fetched. For that, merge-base ends with 128.
        is_answer = done.returncode == 0 or (done.returncode == 1 and "--is-ancestor" in args)
        if is_answer and len(done.stdout) <= MAX_BYTES:
            _ANSWERS.keep(question, done)
        return done

    def run_blocking(
        self,
        *args: str | Path,
        input: bytes = b"",
        ok: Sequence[int] | None = (0,),
        index: Path | None = None,
        objects: Path | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """For a thread. `index` and `objects` stand in for the repository's own."""
        env = for_git(self.env) | _UNATTENDED
        env |= {
            name: str(path) for name, path in [("GIT_INDEX_FILE", index), ("GIT_OBJECT_DIRECTORY", objects)] if path
        }
        words, at = [*map(str, args)], _command_in(args)
        try:
            guards = () if self.through else guarding_options(self.cwd, words[at], env)
            settings = [word for setting in _OVERRULED.get(words[at], ()) for word in ("-c", setting)]
            argv = ["git", "-C", str(self.cwd), *settings, *words[:at], *guards, *words[at:]]
            done = _see_through(*(self.through(argv, env) if self.through else (argv, env)), input)
        except FileNotFoundError:
            raise _no_git() from None
        except subprocess.TimeoutExpired:
            raise GitError(words[at], f"no end after {TIMEOUT} s", self.cwd) from None
        self._require(args, done, ok)
        return done

    def configured(self, *args: str, ok: Sequence[int] | None = (0,)) -> subprocess.CompletedProcess[bytes]:
        """For a thread. Of a command whose answer depends on the config alone, and for `rev-parse` on the worktree."""
        config = (repository := self._at_its_top) and config_key(repository, self.env)
        question = config and (config, args, args[0] == "rev-parse" and self.cwd)
        done = _ANSWERS.get(question) or _ANSWERS.keep(question, self.run_blocking(*args, ok=ok))
        self._require(args, done, ok)
        return done

    async def setting(self, *args: str, ok: Sequence[int] = (0,)) -> str:
        """The output of such a command."""
        return os.fsdecode((await asyncio.to_thread(self.configured, *args, ok=ok)).stdout).rstrip("\n")

    @property
    def _at_its_top(self) -> Repository | None:
        """None where git's answers may differ from those of the repository itself."""
        return None if self._is_redirected else repository_with_top(self.cwd)

    @property
    def _is_redirected(self) -> bool:
        """Whether `git` leads to a sandbox's private repository, while the files show the real one."""
        return PRIVATE_GIT in self.env or self.through is not None

    @property
    def objects_key(self) -> Hashable:
        """For remembering answers about objects, which are the same in all worktrees of a repository."""
        return objects_key(repository.git) if (repository := self._at_its_top) else (self.cwd, self._is_redirected)

    def _require(
        self, args: Sequence[str | Path], done: subprocess.CompletedProcess[bytes], ok: Sequence[int] | None
    ) -> None:
        if ok is not None and done.returncode not in ok:
            raise self._error(str(args[_command_in(args)]), os.fsdecode(done.stderr + done.stdout))

    def _error(self, command: str, output: str) -> GitError:
        return GitError(command, Mask([*self.secrets(), *credentials_in(self.env)]).text(output), self.cwd)

    @property
    def worktree_turn(self) -> asyncio.Lock:
        """Held while one of this checkout's worktrees is made or removed."""
        return _TURNS.setdefault(self.cwd, asyncio.Lock())

    async def text(self, *args: str | Path, input: bytes = b"", ok: Sequence[int] | None = (0,)) -> str:
        return os.fsdecode((await self.run(*args, input=input, ok=ok)).stdout).rstrip("\n")

    async def names(self, *args: str | Path, ok: Sequence[int] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(name) for name in (await self.run(*args, ok=ok)).stdout.split(b"\0") if name]

    async def on_paths(self, *args: str, paths: Sequence[str]) -> None:
        if paths:
            listing = b"\0".join(map(os.fsencode, paths))
            await self.run("--literal-pathspecs", *args, "--pathspec-from-file=-", "--pathspec-file-nul", input=listing)

    async def _objects(self, command: Command, names: Collection[str]) -> list[GitObject | None]:
        if not names:
            return []
        env = for_git(self.env) | _UNATTENDED
        # A process that stays in a worktree would keep that from being removed.
        directory = self.repository.root if self._is_redirected else self.repository.git
        try:
            return await asyncio.to_thread(read_objects, directory, env, command, names)
        except FileNotFoundError:
            raise _no_git() from None
        except ReadFailed as failure:
            raise self._error("cat-file", str(failure)) from None

    @property
    def repository(self) -> Repository:
        if not (found := repository_with_top(self.cwd) or (self.cwd.is_dir() and repository_at(self.cwd))):
            raise GitError("rev-parse", f"{self.cwd} is not in a git repository", self.cwd)
        return found


def _no_git() -> Refusal:
    return Refusal("git is not on the PATH", "install git 2.38 or later")


def _command_in(args: Sequence[str | Path]) -> int:
    """Its place, after git's own options."""
    return next(place for place, arg in enumerate(args) if str(arg)[0] != "-" and "=" not in str(arg))


def _see_through(argv: Sequence[str], env: Mapping[str, str], input: bytes) -> subprocess.CompletedProcess[bytes]:
    # A signal to the engine's group must not leave a half-written index.
    with subprocess.Popen(argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True) as git:
        # In two halves, of which a pause of the whole machine uses up only one.
        for given in (input, None):
            with suppress(subprocess.TimeoutExpired):
                output = git.communicate(given, TIMEOUT / 2)
                return subprocess.CompletedProcess(argv, git.returncode, *output)
        # On TERM git takes its locks away.
        signal_group(git.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            git.wait(GRACE)
        git.kill()
    raise subprocess.TimeoutExpired(argv, TIMEOUT)
