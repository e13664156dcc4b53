"""lane.screenshots."""

from pydantic import Field

from ..core.documents.fields import Format
from ..core.merge.approval_policy import Stage
from ..engine.lanes.screenshots import screenshots_of, want_screenshots
from ..engine.merge.approval import head_to_ask_about
from ..engine.merge.stacked import heed_below
from ..engine.steps.lane import Lane
from ..engine.steps.registry import step


class ScreenshotArgs(Format):
    at: Stage = Field(description="The stage of the `lane.approve` that follows")


@step("lane.screenshots")
async def screenshots(args: ScreenshotArgs, lane: Lane) -> None:
    """Take `screenshots.pages` before and after the change, if the approval at this stage will be asked for."""
    await heed_below(lane)
    if head := await head_to_ask_about(lane, args.at):
        await screenshots_of(lane, await lane.fork(head), head)
    want_screenshots(lane)
