"""Running the repository's commit hooks on a whole change, for which git itself never makes a commit."""

import os
import shutil
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from ..process.disk import write_atomically
from ..process.environment import credentials_in
from ..process.masking import Mask
from .private.repository import PrivateRepository
from .runner import Git
from .worktrees import OwnWorktree

_LEFT = "laneherd-left-branch"
_MESSAGE = "COMMIT_EDITMSG"


@dataclass(frozen=True)
class RefusedCommit:
    output: str


@dataclass(frozen=True)
class TrialCommit:
    """A worktree as hooks see it just before a commit. Its refs and its index are those of a copy of the
    repository, so that neither a hook nor a crash can move the real branch."""

    git: Git
    runner: Git
    """For the hooks, and for all that obeys the copy's config once they have run."""
    repository: Path
    private: PrivateRepository | None
    """The worktree's, if the hooks run in the sandbox."""

    async def pre_commit(self) -> RefusedCommit | None:
        return await self._run("pre-commit")

    async def message(self, text: str) -> str | RefusedCommit:
        """As the hooks have rewritten it."""
        # Some hooks ignore their argument, and look for the file by way of the worktree's .git.
        if private := self.private:
            file = private.put(_MESSAGE, f"{text}\n")
        else:
            (file := self.git.repository.own / _MESSAGE).write_text(f"{text}\n", "utf-8")
        if refused := await self._run("prepare-commit-msg", file, "message") or await self._run("commit-msg", file):
            return refused
        rewritten = await self.git.run("stripspace", input=private.get(_MESSAGE) if private else file.read_bytes())
        return rewritten.stdout.decode(errors="replace").strip() or RefusedCommit("The hook has left an empty message.")

    async def added_since(self, tree: str) -> list[str]:
        """The new files that the hooks have staged."""
        options = ("--cached", "-z", "--name-only", "--diff-filter=A")
        return await self.runner.names(f"--git-dir={self.repository}", "diff-index", *options, tree)

    async def _run(self, name: str, *args: str | Path) -> RefusedCommit | None:
        hook = (f"--git-dir={self.repository}", "hook", "run", "--ignore-missing", name, "--", *args)
        done = await self.runner.run(*hook, ok=None, index=self.repository / "index")
        if not done.returncode:
            return None
        mask = Mask([*credentials_in(self.runner.env), *self.runner.secrets()])
        return RefusedCommit(mask.text((done.stdout + done.stderr).decode(errors="replace")))


@asynccontextmanager
async def trial_commit(worktree: OwnWorktree, hooks: Path, branch: str, parent: str) -> AsyncGenerator[TrialCommit]:
    """Of all that the worktree's index has beyond `parent`."""
    git = worktree.git
    own, common = git.repository.own, git.repository.git
    repository = Path(mkdtemp(prefix="laneherd-trial-", dir=own))
    await git.run("clone", "--quiet", "--mirror", "--shared", "--template=", common, repository)
    # Git shares nothing of a shallow repository, and copies only what a ref leads to.
    (repository / "objects/info").mkdir(exist_ok=True)
    (repository / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    copy, config = f"--git-dir={repository}", ("config", "--file", repository / "config")
    changes = f"update refs/heads/{branch} {parent}\ndelete refs/stash\n"
    await git.run(copy, "update-ref", "--stdin", input=os.fsencode(changes))
    await git.run(copy, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    await git.run(*config, "--remove-section", "remote.origin", ok=None)
    for key, value in {"core.bare": "false", "core.worktree": git.cwd, "include.path": common / "config"}.items():
        await git.run(*config, key, value)
    # In a file of its own, which is included last and so overrules the repository's.
    await git.run("config", "--file", repository / "hooks-config", "core.hooksPath", hooks)
    await git.run(*config, "--add", "include.path", "hooks-config")
    for index in [own / "index", *own.glob("sharedindex.*")]:
        shutil.copy2(index, repository)
    for shared in (common / "info", common / "lfs", own / "git-crypt"):
        if shared.exists() and not (repository / shared.name).exists():
            (repository / shared.name).symlink_to(shared)
    # lint-staged unsets GIT_DIR, and so compares the index with the worktree's real HEAD.
    if await git.resolve("HEAD") != parent:
        if current := await git.current_branch():
            write_atomically(own / _LEFT, current)
        await git.run("update-ref", "--no-deref", "HEAD", parent)

    async def tidy() -> None:
        await return_to_branch(git)
        shutil.rmtree(repository)

    # Not when the engine stops: a hook may still be at work, and have the worktree's files in a stash.
    try:
        sandbox = worktree.sandbox()
        runner, author = worktree.hook_runner(hooks, repository), await git.as_author()
        identity = {name: value for name, value in author.env.items() if name not in git.env}
        yield TrialCommit(
            git, runner.with_env(**identity), repository, PrivateRepository(git, sandbox.can_mount) if sandbox else None
        )
    except Exception:
        await tidy()
        raise
    await tidy()


async def return_to_branch(git: Git) -> None:
    """After a trial commit, also one that a crash has cut off. No file and nothing in the index changes."""
    if (left := git.repository.own / _LEFT).exists():
        await git.run("symbolic-ref", "HEAD", f"refs/heads/{os.fsdecode(left.read_bytes())}")
        left.unlink()
