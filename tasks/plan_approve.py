"""plan.approve."""

from pydantic import BaseModel, Field

from ..core.pipelines.outcomes import failed
from ..core.text import plain, quoted
from ..engine.steps.call import waiting_for
from ..engine.steps.lane import Lane
from ..engine.steps.registry import NoArguments, step
from ..journal.db.transaction import Transaction

MAX_PLAN = 20_000
_AGAIN = "Change no file yet, and end your turn with the whole plan."


class ApprovedPlan(BaseModel):
    plan: str
    by: str = Field(description="Who decided")


@step("plan.approve")
async def approve_plan(args: NoArguments, lane: Lane) -> ApprovedPlan:
    """Wait for an approval of the agent's last message as its plan, and add that to `work.brief`."""
    work, plan = lane.work, "".join(lane.messages()[-1:]).strip()
    if not 0 < len(plan) <= MAX_PLAN:
        raise failed("plan", f"{work.brief}\n\nYour plan is empty, or has more than {MAX_PLAN:,} characters. {_AGAIN}")
    touched = " Its worktree has changes already." if await lane.worktree.unsaved() else ""
    lane.doing("waiting", "waits for an approval of its plan")
    text = f"Build {work.definition.title} by this plan?{touched}\nIts agent says, quoted:\n{quoted(plan, MAX_PLAN)}"
    lane.remember("plan", lambda _: plain(plan))
    request = lane.request("plan", "approval", "plan", text)
    if request.state == "open":
        raise waiting_for(request)
    if request.state != "approved":
        reason = f"It was not approved. The reason, quoted:\n{quoted(request.answer, None)}"
        raise failed("rejected", f"{work.brief}\n\n# Your plan\n\n{plan}\n\n{reason}\n\n{_AGAIN}")

    def add_to_brief(tx: Transaction) -> None:
        tx.works.update(work.id, brief=f"{work.brief}\n\n# Your plan\n\nIt is approved. Build it now.\n\n{plan}")

    lane.remember("briefed", add_to_brief)
    return ApprovedPlan(plan=plan, by=str(request.decided_by))
