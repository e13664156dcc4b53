"""lane.verify."""

from pathlib import Path

from pydantic import BaseModel, Field

from ..adapters.git import merging
from ..adapters.git.changes import Changes
from ..adapters.git.runner import GitError
from ..adapters.project.boards import plan_at
from ..adapters.project.rules import apply_rules
from ..core.checks.flags import Flag
from ..core.checks.result import Check
from ..core.checks.rules import describe_broken, located
from ..core.checks.work_rules import faults
from ..core.config.loosening import rules_digest
from ..core.errors import Invalid
from ..core.text import listed, quoted
from ..engine.agents.takeover import leave_lane_alone
from ..engine.lanes.commit_hooks import hooks_of, pass_staged
from ..engine.lanes.commit_message import claim_what_is_staged
from ..engine.lanes.decision_log import write_decisions
from ..engine.lanes.flags import flag_verified
from ..engine.lanes.fold import fit_to_publish
from ..engine.lanes.formatting import format_staged
from ..engine.lanes.lock_files import regenerate_lock_files
from ..engine.lanes.own_changes import own_changes, plan_before
from ..engine.lanes.plan_marks import keep_to_marks, without_marks
from ..engine.lanes.rebuild import bring_onto_current_base, is_on_the_base
from ..engine.lanes.repairs import for_the_agent, unfinished
from ..engine.lanes.staging import stage_work
from ..engine.lanes.stash_guard import require_no_stash
from ..engine.lanes.unchanged import ends_unchanged
from ..engine.lanes.verification import require_green
from ..engine.lanes.warnings import leave_remarks
from ..engine.lanes.widening import writes_fault
from ..engine.lanes.work_below import failure_after, give_way_if_lost, new_footing, take_in_below
from ..engine.steps.lane import Lane
from ..engine.steps.obstacles import park_behind
from ..engine.steps.registry import NoArguments, step
from ..journal import runs


class Verified(BaseModel):
    head: str = Field(description="The commit that passed")
    checks: tuple[Check, ...] = Field(description="The commands that ran")
    flags: tuple[Flag, ...] = Field(default=(), description="What its owner should see before it lands")


@step("lane.verify")
async def verify(args: NoArguments, lane: Lane) -> Verified:
    """Commit the lane's work, and fail unless its boxes are ticked, it stays within its Writes set, and it passes
    `laneherd check`. Also run the base's version of changed tests, and find the flags."""
    if (work := lane.work).state == "merged":
        return Verified(head=str(work.head), checks=work.checks, flags=work.flags)
    if not lane.recall("head"):
        await leave_lane_alone(lane)
        if await ends_unchanged(lane):
            return Verified(head=str(lane.work.head), checks=())
    lane.doing("waiting", "its work is being checked")
    head = await _commit(lane)
    if not lane.recall("head"):
        moved = await bring_onto_current_base(lane, await _on_the_work_below(lane, head))
        # On another footing, the plan may have other statuses than those that the work has carried along.
        head = await _commit(lane) if moved != head and await keep_to_marks(lane) else moved
    head = lane.remember("head", lambda _: head)
    lane.remember("rules", lambda tx: runs.note(tx, lane.run.id, runs.JUDGED_BY, rules_digest(lane.config)))
    changes = await own_changes(lane, head)
    if marked := await merging.unresolved(lane.checkout.git, changes.fork, head):
        raise for_the_agent(lane, "verify", f"These files still have conflict markers:\n{listed(marked)}")
    if not changes.paths and await is_on_the_base(lane, head):
        return Verified(head=head, checks=())
    await require_no_stash(lane, head)
    rules = await apply_rules(lane.checkout, lane.config, changes, work.definition)
    found = await _faults(lane, changes, head) + describe_broken(rules)
    if found := [*found, *filter(None, [writes_fault(lane, changes.paths, head, may_ask=not found)])]:
        raise unfinished(lane, "\n\n".join(found))
    head = await fit_to_publish(lane, changes, head)
    # They are about what its author has written, and a revert's unticked boxes would be among them.
    if work.definition.errand != "revert":
        leave_remarks(lane, "Warnings", [located(warning) for rule in rules for warning in rule.warnings])
    checks, base = await require_green(lane, head, changes.fork)
    await flag_verified(lane, changes, head, checks, base)
    with lane.write() as tx:
        work = tx.works.update(work.id, checks=checks, verified=head)
    return Verified(head=head, checks=checks, flags=work.flags)


async def _on_the_work_below(lane: Lane, head: str) -> str:
    """As that is now. Returns its head."""
    taken = (footing := await new_footing(lane)) and await take_in_below(lane, footing)
    # Only now, so that its next run knows which change is its own.
    give_way_if_lost(lane)
    if taken and not taken.clean:
        raise failure_after(lane, taken)
    return await lane.checkout.git.tip(lane.branch) if taken else head


async def _commit(lane: Lane) -> str:
    worktree, branch = lane.worktree, lane.branch
    git = worktree.git
    if await git.current_branch() != branch:
        raise for_the_agent(lane, "verify", _off_its_branch(worktree.git_directory, branch))
    if lane.recall("head"):
        return await git.tip(branch)
    unmerged = await git.names("diff", "-z", "--cached", "--name-only", "--diff-filter=U")
    if marked := [name for name in unmerged if merging.has_markers(worktree.path / name)]:
        raise for_the_agent(lane, "conflict", f"These files still have conflict markers:\n{listed(marked)}")
    await regenerate_lock_files(lane)
    await write_decisions(lane)
    await stage_work(lane)
    await keep_to_marks(lane)
    await format_staged(lane)
    await claim_what_is_staged(lane)
    if hooks := await hooks_of(lane):
        async with without_marks(lane):
            await pass_staged(lane, hooks)
    if await git.names("diff", "-z", "--cached", "--name-only") or await git.resolve("MERGE_HEAD"):
        commit = [*(["-c", f"core.hooksPath={hooks}"] if hooks else []), "commit", "--quiet", "--no-verify", "--file=-"]
        try:
            await (await git.as_author()).run(*commit, input=lane.work.message.encode())
        except GitError as error:
            text = f"git cannot make laneherd's own commit, so no agent is sent to repair it.\nIn {worktree.path}"
            raise park_behind(lane, "commit", f"{text} it says, quoted:\n{quoted(error.output)}") from None
    return await git.tip(branch)


def _off_its_branch(git_directory: Path, branch: str) -> str:
    if any((git_directory / name).exists() for name in ("rebase-merge", "rebase-apply")):
        return f"A rebase of {branch} is unfinished. End it with `git rebase --continue` or `git rebase --abort`."
    if (git_directory / "BISECT_LOG").exists():
        return "A bisection is unfinished. End it with `git bisect reset`."
    return f"The worktree is not on its branch {branch}. Bring your work back to it."


async def _faults(lane: Lane, changes: Changes, head: str) -> list[str]:
    git, work, fork, changed = lane.checkout.git, lane.work, changes.fork, changes.paths
    plan = work.definition.plan
    try:
        before = await plan_before(lane, fork)
        row = before.fingerprints.renumbered(work.definition) if before else work.definition
        found = faults(row, before, await plan_at(git, head, plan), changed)
    except Invalid as invalid:
        found = [invalid.cause]
    if private := sorted(set(changed) & lane.worktree.copied()):
        found.append(f"These files were copied in and must not be committed. Untrack them:\n{listed(private)}")
    return found
