"""Which commands a piece of work has to pass to be merged."""

from ..core.check_commands import own_checks
from ..core.forge_config import acceptance_commands
from .lane import Lane


async def acceptance_for(lane: Lane) -> dict[str, str]:
    work, rules = lane.work, lane.config.merge.acceptance
    if not rules or work.is_plan or work.head is None:
        return {}
    return acceptance_commands(rules, await lane.changed(work.head))


async def required_for(lane: Lane) -> dict[str, str]:
    """The root's, and the project's own checks and acceptance commands that its paths call for."""
    work, config = lane.work, lane.config
    if work.is_plan:
        return {}
    own = own_checks(config.check, await lane.changed(work.head)) if config.check.checks and work.head else {}
    return config.commands.checks | own | await acceptance_for(lane)
