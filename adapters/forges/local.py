"""The embedded forge: branches stay in the repository, and the project's commands are the checks."""

from dataclasses import dataclass, replace

from .. import merging
from ..advancing import advance
from ..git import Git
from .protocol import BaseMoved, Checker, Inspection, Merged, Obstructed, PullRequest


@dataclass(frozen=True)
class LocalForge:
    git: Git
    check: Checker

    async def head(self, pull: PullRequest) -> str | None:
        return await self.git.branch_head(pull.branch)

    async def merged_as(self, pull: PullRequest) -> str | None:
        return await merging.merged_as(self.git, await self.git.tip(pull.base), pull.change)

    async def inspect(self, pull: PullRequest) -> Inspection:
        tip = await self.git.tip(pull.base)
        merge = await self._merge(tip, pull)
        if conflicts := merge.conflicts or tuple(await merging.unresolved(self.git, tip, merge.tree)):
            return Inspection(tip, merge.tree, conflicts)
        test_merge = await self.git.commit_tree(merge.tree, [tip], pull.message)
        return Inspection(tip, merge.tree, checks=await self.check(test_merge))

    async def covers(self, approved: str, pull: PullRequest) -> bool:
        if approved == pull.change.head:
            return True
        if not await self.git.is_ancestor(approved, pull.change.head):
            return False
        tip = await self.git.tip(pull.base)
        agreed = await self._merge(tip, replace(pull, change=replace(pull.change, head=approved)))
        return not agreed.conflicts and agreed == await self._merge(tip, pull)

    async def merge(self, pull: PullRequest, inspection: Inspection) -> Merged | BaseMoved | Obstructed:
        squash = await self.git.commit_tree(inspection.tree, [inspection.base_tip], pull.message, sign=True)
        obstacle = None
        if await self.git.tip(pull.base) == inspection.base_tip:
            obstacle = await advance(self.git, pull.base, inspection.base_tip, squash)
        tip = await self.git.tip(pull.base)
        if await self.git.is_ancestor(squash, tip):
            return Merged(squash)
        return Obstructed(obstacle) if obstacle and tip == inspection.base_tip else BaseMoved()

    async def _merge(self, tip: str, pull: PullRequest) -> merging.Merge:
        onto = tip if pull.brings_plan else await merging.taking_start_as_merged(self.git, tip, pull.change)
        return await merging.merge(self.git, onto, pull.change)
