"""lane.review."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import BaseModel, Field

from ..core.checks.reviews import ReviewFinding, Routed, describe_blocking, fingerprint, routed
from ..core.checks.work_rules import no_change_claimed
from ..core.hashes import short_hash
from ..core.merge.gate import moved
from ..core.pipelines.outcomes import Failed, failed
from ..core.text import quoted
from ..engine.agents.reviewer import Submission, diff_between, discard_reviews, judge, reviewers_of
from ..engine.forge.published import head_to_publish
from ..engine.lanes.repairs import for_the_agent
from ..engine.lanes.warnings import leave_remarks
from ..engine.steps.call import waiting_for
from ..engine.steps.lane import Lane
from ..engine.steps.parallel import ParallelBranch, run_branches
from ..engine.steps.registry import NoArguments, step
from ..journal import runs
from ..journal.recap import VERDICTS

SIDE_BY_SIDE = 4
_MINOR = "Minor findings, in the reviewers' words"
_HOW_TO_OBJECT = "If all of them are wrong, change nothing, and end your turn with a line `No change needed: why`."
_FOR_THE_OWNER = "it would overrule a reviewer"


class Reviewed(BaseModel):
    reviewers: list[str] = Field(default=[], description="Those that the changed paths route to")
    findings: list[ReviewFinding] = Field(
        default=[], description="The minor ones, and any that the owner has overruled"
    )


@step("lane.review")
async def review(args: NoArguments, lane: Lane) -> Reviewed:
    """Have the agents of `check.reviewers` review the verified diff. A blocking finding fails the step."""
    if lane.work.state == "merged" or not ((wanted := reviewers_of(lane)) or lane.recall("head")):
        return Reviewed()
    submission = await _submission(lane)
    changed = await lane.checkout.git.changed(submission.fork, submission.head)
    routes = lane.remember("reviewers", lambda _: [each.model_dump() for each in routed(wanted, changed)])
    reviewers = [Routed.model_validate(route) for route in routes]
    findings = await _findings(lane, reviewers, submission)
    if blocking := [finding for finding in findings if finding.severity == "blocking"]:
        _overrule(lane, blocking, submission)
    leave_remarks(lane, _MINOR, [str(finding) for finding in findings if finding.severity == "minor"])
    return Reviewed(reviewers=[reviewer.name for reviewer in reviewers], findings=findings)


async def _submission(lane: Lane) -> Submission:
    git = lane.checkout.git
    if not lane.recall("head"):
        if not lane.work.verified:
            raise failed("error", "There is nothing to review: lane.verify has to come first.", "person")
        head = await head_to_publish(lane)
        lane.note("head", (await lane.fork(head), head))
    fork, head = lane.recall("head")
    return Submission(fork, head, await diff_between(git, fork, head))


async def _findings(lane: Lane, reviewers: Sequence[Routed], submission: Submission) -> list[ReviewFinding]:
    """A verdict belongs to a diff and not to a try, so that a repair that changes nothing gets no second opinion."""
    diff, found = fingerprint(submission.diff), dict[str, list[ReviewFinding]]()

    async def ask(reviewer: Routed, call: Lane) -> None:
        memo = f"{VERDICTS}{diff}/{short_hash(reviewer.model_dump_json())}"
        if (verdict := call.recall_of_run(memo)) is None:
            verdict = [each.model_dump() for each in await judge(call, reviewer, submission)]
            call.note_for_run(memo, verdict)
        found[reviewer.name] = [ReviewFinding.model_validate(each) for each in verdict]

    branches: list[ParallelBranch] = []
    for number, reviewer in enumerate(reviewers):
        call = replace(lane, key=f"{lane.key}/{number}", reviewer=reviewer.name)
        branches.append(ParallelBranch(call.key, partial(ask, reviewer, call)))
    if not branches:
        return []
    try:
        await run_branches(lane, branches, SIDE_BY_SIDE)
    except Failed:
        await _conclude(lane)
        raise
    await _conclude(lane)
    return [finding for reviewer in reviewers for finding in found[reviewer.name]]


async def _conclude(lane: Lane) -> None:
    lane.doing("waiting", "its review has ended")
    await discard_reviews(lane.services.home, lane.checkout.git, lane.run.id)


def _overrule(lane: Lane, blocking: Sequence[ReviewFinding], submission: Submission) -> None:
    """Returns only if the agent has seen these findings and objects, and the owner agrees with it."""
    text, memo = describe_blocking(blocking), f"objection/{fingerprint(submission.diff)}"
    with lane.write() as tx:
        first = runs.remember(tx, lane.run.id, memo, lambda: lane.key)
    if lane.recall_of_run(overruled := f"{memo}/{short_hash(text)}"):
        return
    said = "".join(lane.messages()[-1:])
    if first == lane.key or not no_change_claimed(said):
        raise for_the_agent(lane, "review", f"{text}\n\n{_HOW_TO_OBJECT}")
    lane.doing("waiting", "waits for an approval")
    question = (
        f"Let {lane.work.definition.title} pass its review?\n{text}\nIts agent objects, quoted:\n{quoted(said, 3000)}"
    )
    request = lane.request(
        "objection", "approval", "unchanged", question, head=submission.head, escalation=_FOR_THE_OWNER
    )
    if request.state == "open":
        raise waiting_for(request)
    if request.state == "withdrawn":
        raise Failed(moved(submission.head))
    if request.state == "rejected":
        raise for_the_agent(
            lane, "review", f"{text}\n\nThe owner upholds them, quoted:\n{quoted(request.answer, None)}"
        )
    lane.note_for_run(overruled, True)
