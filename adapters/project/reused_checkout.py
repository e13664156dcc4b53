"""A checkout that is switched from tree to tree, and is each time as a fresh clone would be, but for dependencies."""

import asyncio
import json
import os
import shutil
from collections.abc import Sequence, Set
from dataclasses import dataclass
from hashlib import sha256

from pydantic import BaseModel

from ...core.checks.install_inputs import leaves_dependencies_alone
from ..git.lane_guard import SANDBOXED
from ..git.runner import GitError
from ..git.worktrees import OwnWorktree
from ..process.disk import write_atomically
from ..process.isolation.checkouts import PYTHON_MANIFESTS
from ..process.isolation.generated_files import STATE
from .dependencies import Stamps, are_untouched, dependencies_in, own_packages
from .manifests import files_in
from .strays import remove_all, strays_in

_USE, _INDEX, _DEPENDENCIES = "laneherd-use.json", "laneherd-index", "laneherd-dependencies.json"
_OF_GIT = {"HEAD", "commondir", "gitdir", "config.worktree", "logs", "reftable", "refs", "git-crypt"}
_STAYING = {*_OF_GIT, _USE, _INDEX, _DEPENDENCIES, STATE, SANDBOXED}
_DECIDE_ON_CONTENT = (".gitattributes", ".lfsconfig")


class CheckoutOrder(BaseModel):
    """What a checkout is wanted for."""

    user: str
    run: str
    commit: str
    sandbox: str
    setup: str
    """Dependencies are kept only from one order to another with the same."""
    installs: Sequence[str]


class Install(BaseModel):
    """What an install has made."""

    paths: list[str]
    own_packages: int


class Use(BaseModel):
    order: CheckoutOrder
    mode: int
    """Of a directory that git makes."""
    is_free: bool = False
    """Its commands have ended, and so has the teardown."""
    settings: str = ""
    """Those of git that decide what a checkout writes. Empty unless the checkout is whole."""
    install: Install | None = None
    """Of this order."""
    earlier: Install | None = None
    """The one whose dependencies are kept for this order."""
    may_keep: bool = True


@dataclass(frozen=True)
class ReusedCheckout:
    """Its notes lie in the worktree's git directory, where no sandboxed program writes."""

    worktree: OwnWorktree

    @property
    def use(self) -> Use | None:
        try:
            return Use.model_validate_json((self.worktree.git_directory / _USE).read_bytes())
        except (OSError, ValueError):
            return None

    async def create(self, order: CheckoutOrder, copied: Sequence[str]) -> None:
        await self.worktree.create(order.commit)
        await self._furnish(Use(order=order, mode=self.worktree.path.stat().st_mode), copied)

    async def switch(self, order: CheckoutOrder, copied: Sequence[str]) -> bool:
        """False if a new one has to be made."""
        git, last = self.worktree.checkout, self.use
        if not (last and last.is_free and (last.settings, last.order.sandbox) == (self._settings(), order.sandbox)):
            return False
        self.withdraw()
        # A daemon that a command has left would go on writing there, or answer for the earlier tree.
        if await self.worktree.process_inside():
            return False
        try:
            changed = await git.changed(last.order.commit, order.commit)
            if any(path.endswith(_DECIDE_ON_CONTENT) for path in changed):
                return False
            keeps = last.may_keep and last.install is not None and last.order.setup == order.setup
            keeps = keeps and leaves_dependencies_alone(changed, order.installs)
            keeps = await asyncio.to_thread(self._clear, await files_in(git, order.commit), last.mode, keeps)
            await self.worktree.check_out_anew(order.commit)
            use = Use(order=order, mode=last.mode, earlier=last.install if keeps else None, may_keep=last.may_keep)
            await self._furnish(use, copied)
        except (GitError, OSError):
            return False
        return True

    async def note_install(self, *, is_green: bool) -> bool:
        """Call between the install and the checks. False if it has not done over the kept dependencies what it did
        without them. From then on none are kept here."""
        use = self.use
        if use is None or use.install or not (use.order.installs and use.may_keep):
            return use is None or use.may_keep or use.earlier is None
        files = await files_in(self.worktree.checkout, use.order.commit)
        return await asyncio.to_thread(self._note_install, use, files, is_green)

    def release(self) -> None:
        if use := self.use:
            self._save(use.model_copy(update={"is_free": True}))

    def withdraw(self) -> None:
        """Nobody can switch it from now on, or go on in it."""
        # One that is withdrawn already may be vanishing under the git of an engine that has died.
        if (use := self.use) and use.settings:
            self._save(use.model_copy(update={"settings": ""}))

    async def _furnish(self, use: Use, copied: Sequence[str]) -> None:
        own = self.worktree.git_directory
        await self.worktree.furnish(copied)
        # With its time, by which git tells the entries that it cannot trust.
        shutil.copy2(own / "index", own / _INDEX)
        self._save(use.model_copy(update={"settings": self._settings()}))

    def _clear(self, files: Set[str], mode: int, keeps: bool) -> bool:
        """Of all but `files`, and the dependencies if they are untouched. Returns whether those are kept."""
        root, own = self.worktree.path, self.worktree.git_directory
        kept: Stamps = json.loads((own / _DEPENDENCIES).read_bytes()) if keeps else {}
        # uv builds a package anew only if its manifest is newer than what it has in its cache.
        files = {".git", *(file for file in files if not file.endswith(PYTHON_MANIFESTS))}

        def clear_around(stamps: Stamps) -> None:
            for folder, tracked in ((root, files), (own / STATE, set[str]())):
                below = {file.removeprefix(f"{folder}/") for file in stamps if file.startswith(f"{folder}/")}
                if folder.is_dir():
                    remove_all(strays_in(folder, tracked | below, mode))

        if (own / STATE).is_symlink():
            (own / STATE).unlink()
        clear_around(kept)
        if not (keeps := bool(kept) and are_untouched(kept)) and kept:
            clear_around({})
        remove_all(e for e in own.iterdir() if e.name not in _STAYING and not e.name.startswith("sharedindex."))
        remove_all(list(own.glob(f"{SANDBOXED}/*")))
        root.chmod(mode)
        # A command may have marked files in the index, so that git overlooks them.
        shutil.copy2(own / _INDEX, own / "index")
        return keeps

    def _note_install(self, use: Use, files: Set[str], is_green: bool) -> bool:
        own = self.worktree.git_directory
        made = strays_in(self.worktree.path, files | {".git"}, use.mode)
        made = [path for path in [*made, *own.glob(f"{STATE}/*")] if path.name != "__pycache__"]
        install = Install(paths=[*map(str, made)], own_packages=len(own_packages(made)))
        if (earlier := use.earlier) and not (
            is_green and install.own_packages >= earlier.own_packages and all(map(os.path.lexists, earlier.paths))
        ):
            self._save(use.model_copy(update={"may_keep": False}))
            return False
        if is_green:
            write_atomically(own / _DEPENDENCIES, json.dumps(dependencies_in(made)))
            self._save(use.model_copy(update={"install": install}))
        return True

    def _settings(self) -> str:
        own, common = self.worktree.git_directory, self.worktree.checkout.repository.git
        files = (own / "config.worktree", common / "config", common / "info/attributes")
        return sha256(repr([file.is_file() and file.read_bytes() for file in files]).encode()).hexdigest()

    def _save(self, use: Use) -> None:
        write_atomically(self.worktree.git_directory / _USE, use.model_dump_json())
