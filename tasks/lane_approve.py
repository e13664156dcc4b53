"""lane.approve."""

from pydantic import Field

from ..core.documents.fields import Format
from ..core.merge.approval_policy import Stage
from ..engine.merge.approval import obtain_approval
from ..engine.merge.stacked import heed_below
from ..engine.steps.lane import Lane
from ..engine.steps.registry import step


class ApproveArgs(Format):
    at: Stage = Field(description="The stage: `publish` or `merge`")


@step("lane.approve")
async def approve(args: ApproveArgs, lane: Lane) -> None:
    """Wait for the owner's approval, where the policy asks for one at this stage. A rejection fails with its reason."""
    await heed_below(lane)
    if args.at == "publish" or not lane.is_merged_by_people:
        await obtain_approval(lane, args.at)
