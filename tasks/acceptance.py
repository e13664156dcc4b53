"""Which acceptance commands a piece of work has to pass."""

from ..core.forge_config import acceptance_commands
from .lane import Lane


async def acceptance_for(lane: Lane) -> dict[str, str]:
    work, rules = lane.work, lane.config.merge.acceptance
    if not rules or work.is_plan or work.head is None:
        return {}
    return acceptance_commands(rules, await lane.changed(work.head))
