"""wait."""

from typing import Self

from pydantic import Field, model_validator

from ..core.documents.cron_fields import Zone
from ..core.documents.fields import Duration, Format, Word
from ..core.pipelines.expressions import BadExpression
from ..core.pipelines.outcomes import Waiting
from ..core.times import clock_time, moment
from ..engine.steps.call import Call
from ..engine.steps.registry import step

MAX_WAIT = 366 * 86400


class WaitArgs(Format):
    seconds: Duration | None = Field(default=None, alias="for", le=MAX_WAIT, description="A duration, such as `10m`")
    until: Word | None = Field(default=None, description="The next `07:00`, or a date and time in ISO 8601")
    timezone: Zone | None = Field(default=None, description="For `until`; this machine's if left out")

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if (self.seconds is None) == (self.until is None):
            raise ValueError('"wait" takes either "for" or "until"')
        if self.until is not None and "${{" not in self.until:
            moment(self.until, 0)
        return self


@step("wait")
async def wait(args: WaitArgs, call: Call) -> None:
    """Do nothing for a while, or until a time. It holds no thread, and survives restarts."""
    try:
        end = call.remember(
            "end", lambda tx: moment(args.until, tx.now, args.timezone) if args.until else tx.now + (args.seconds or 0)
        )
    except ValueError as error:
        raise BadExpression(str(error)) from None
    if (timer := call.setting.timer) and call.deadline_of(timer) < end:
        # Both times may have passed while the engine was down.
        call.heed()
    if call.now < end:
        raise Waiting(f"waits until {clock_time(end)}", until=end)
