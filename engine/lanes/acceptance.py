"""Which commands a piece of work has to pass to be merged."""

from collections.abc import Sequence
from typing import NamedTuple

from ...adapters.git import merging
from ...adapters.project.manifests import tree_in
from ...core.checks.commands import for_a_lane
from ...core.checks.result import Check
from ...core.config.forge_sections import acceptance_commands
from ..steps.lane import Lane


class Stages(NamedTuple):
    """Commands by name. A stage runs only if those before it are green."""

    installs: dict[str, str]
    checks: dict[str, str]
    acceptance: dict[str, str]

    @property
    def package_installs(self) -> dict[str, str]:
        """For a lane's worktree, which has had the root's install."""
        return {name: line for name, line in self.installs.items() if name != "install"}

    def to_blame(self, red: Sequence[Check]) -> "Stages | None":
        """What tells whether the base has these failures too. Acceptance commands are meant to fail there."""
        checks = {check.name: self.checks[check.name] for check in red if check.name in self.checks}
        return Stages(self.installs, checks, {}) if checks or any(each.name in self.installs for each in red) else None


async def acceptance_for(lane: Lane, head: str | None = None) -> dict[str, str]:
    work, rules = lane.work, lane.config.merge.acceptance
    if not rules or work.is_plan or (head := head or work.head) is None:
        return {}
    return acceptance_commands(rules, await lane.changed(head))


async def stages_for(lane: Lane, merged: str, base: str, head: str | None = None) -> Stages:
    """For the commit or tree that the work makes of `base`. `head` is the published one, unless another is given."""
    if (work := lane.work).is_plan:
        return Stages({}, {}, {})
    head = head or work.head
    stages = await stages_for_paths(lane, merged, base, await lane.changed(head) if head else [])
    return stages if head else stages._replace(acceptance={})


async def stages_for_paths(lane: Lane, merged: str, base: str, changed: Sequence[str]) -> Stages:
    config = lane.config
    tree = await tree_in(lane.checkout.git, merged, base, config.check.packages.exclude)
    installs, checks = for_a_lane(config, tree, changed)
    acceptance = acceptance_commands(config.merge.acceptance, changed)
    return Stages(config.commands.named("install") | installs, checks, acceptance)


async def required_for(lane: Lane) -> dict[str, str]:
    """All that a test merge with the base as it is now would run, but for the installs."""
    git, head = lane.checkout.git, lane.work.head
    if lane.work.is_plan:
        return {}
    tip = await lane.foundation()
    stages = await stages_for(lane, (await merging.merge(git, tip, lane.change(head))).tree if head else tip, tip)
    return stages.checks | stages.acceptance
