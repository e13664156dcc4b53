"""What all forges do alike, with git alone: trying a merge before it is made."""

from dataclasses import dataclass, replace

from ..git import merging
from ..git.runner import Git
from .protocol import Checker, Inspection, PullRequest


@dataclass(frozen=True)
class MergeTrial:
    git: Git
    check: Checker

    async def head(self, pull: PullRequest) -> str | None:
        return await self.git.branch_head(pull.branch)

    async def foresee(self, pull: PullRequest) -> Inspection:
        tip = await self.git.tip(pull.base_ref)
        merge = await self._merge(tip, pull)
        return Inspection(
            tip, merge.tree, merge.conflicts or tuple(await merging.unresolved(self.git, tip, merge.tree))
        )

    async def inspect(self, pull: PullRequest) -> Inspection:
        foreseen = await self.foresee(pull)
        if foreseen.conflicts or foreseen.needs_base:
            return foreseen
        test_merge = await self.git.commit_tree(foreseen.tree, [foreseen.base_tip], pull.message)
        return replace(foreseen, checks=await self.check(test_merge))

    async def covers(self, approved: str, pull: PullRequest) -> bool:
        if approved == pull.change.head:
            return True
        # One that was never pushed may be on another host alone.
        is_known = await self.git.resolve(f"{approved}^{{commit}}")
        if not (is_known and await self.git.is_ancestor(approved, pull.change.head)):
            return False
        tip = await self.git.tip(pull.base_ref)
        agreed = await self._merge(tip, replace(pull, change=replace(pull.change, head=approved)))
        return not agreed.conflicts and agreed == await self._merge(tip, pull)

    async def _merge(self, tip: str, pull: PullRequest) -> merging.Merge:
        onto = await merging.landing_on(self.git, tip, pull.change, pull.pending_plan)
        return await merging.merge(self.git, onto, pull.change)
