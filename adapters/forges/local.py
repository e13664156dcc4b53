"""The embedded forge: branches stay in the repository, and the project's commands are the checks."""

from ..git import merging
from ..git.fast_forward import advance
from .protocol import BaseMoved, Forge, Inspection, Merged, Obstructed, PullRequest


class LocalForge(Forge):
    async def merged_as(self, pull: PullRequest) -> str | None:
        return await merging.merged_as(self.git, await self.git.tip(pull.base), pull.change)

    async def merge(self, pull: PullRequest, inspection: Inspection) -> Merged | BaseMoved | Obstructed:
        # A night's commits are each worth keeping.
        parents = [inspection.base_tip, pull.change.head] if pull.outside == "integration" else [inspection.base_tip]
        landed = await self.git.commit_tree(inspection.tree, parents, pull.message, sign=True)
        obstacle = None
        if await self.git.tip(pull.base) == inspection.base_tip:
            obstacle = await advance(self.git, pull.base, inspection.base_tip, landed)
        tip = await self.git.tip(pull.base)
        if await self.git.is_ancestor(landed, tip):
            return Merged(landed)
        return Obstructed(obstacle) if obstacle and tip == inspection.base_tip else BaseMoved()
