"""What `laneherd merge` finds when it looks at a pull request, and putting that into the queue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from ...adapters.git import merging
from ...adapters.git.changes import Changes
from ...adapters.http.api import Declined
from ...adapters.project.linked_settings import linked_settings
from ...adapters.project.manifests import tree_in
from ...adapters.project.yardstick import assess_changes
from ...core.checks.commands import for_a_lane
from ...core.config.forge_sections import acceptance_commands
from ...core.errors import Refusal
from ...core.forge.next_action import Situation
from ...core.forge.pulls import Pull, base_ref_on
from ...core.inbox.callers import Caller, Decision
from ...core.merge.approval_policy import ApprovalFacts, why_ask
from ...core.merge.gate import Candidate, checklist
from ...core.text import one_line
from ...journal import holds, hosts, stacks
from ...journal.db.transaction import Transaction
from ...journal.due import wake_run
from ...journal.events import about_run, emit
from ...journal.integration_branches import is_integration_branch, last_landing
from ...journal.records.boards import WorkRecord
from ...journal.records.runs import LIVE
from ...journal.requests import MAX_TEXT, record_unasked
from ...journal.runs import definition_of, end_run
from ..forge.published import forge_of, on_its_stack, pull_of
from ..forge.pull_names import pull_named
from ..forge.selection import watch_from_now
from ..forge.strangers import ask_to_confirm, warning_for
from ..lanes.dangling import failure_of, pointers_between
from ..lanes.other_hosts import fetch_handed_in
from ..services import Services
from ..steps.forge_access import connect, with_access
from ..steps.lane import Lane
from ..steps.sandbox import is_sandboxed
from .gate import candidate_of, hold_on
from .holds import liftable_hold, speaker
from .outside_work import Outside, named_branch, start_outside, under_way

_HOPELESS = ("open", "no conflict", "whole in a fresh clone", "the title's convention")
"""No wait would mend these."""


class MergeWish(BaseModel):
    name: str = Field(min_length=1, max_length=500)
    dry_run: bool = False
    fixes: list[str] = Field(default=[], max_length=100)
    """The ids of the holds that it may pass."""
    relay: str | None = Field(default=None, max_length=MAX_TEXT)


@dataclass(frozen=True)
class Proposal:
    candidate: Candidate
    branch: str
    base: str
    number: int | None
    approves: bool
    """The command itself is the owner's approval of this head."""
    fork: str
    """Its change is the diff from this commit."""
    work: WorkRecord | None = None
    """That is under way for it."""
    outside: Outside | None = None
    supersedes: str | None = None
    """The run for an earlier head of it, or one that has failed."""
    warning: str | None = None
    """That it is a stranger's."""


async def merge_by_name(
    services: Services, caller: Caller, project: str, wish: MergeWish
) -> tuple[Proposal, str | None]:
    """What was found, and the run that will merge it."""
    with services.journal.read() as tx:
        hosts.require_scheduler(tx, project)
        passes = [liftable_hold(tx, caller, project, id, wish.relay).id for id in wish.fixes]
    for_the_owner = caller.kind == "owner" or bool(wish.relay and wish.relay.strip())
    proposal = await _propose(services, project, wish.name, for_the_owner, passes)
    if wish.dry_run:
        return proposal, proposal.work and proposal.work.run
    with services.journal.write() as tx:
        if (site := tx.watches.get(project).site) and site.is_guest:
            raise Refusal(
                f"only the maintainers of {site.repo} can merge there",
                "wait for one of them; if you have been given write access, laneherd start finds that out",
            )
        work = _queue_up(tx, services, project, proposal, caller, wish.relay)
        for id in passes:
            holds.let_pass(tx, tx.holds.get(id), work, speaker(caller, wish.relay))
    return proposal, work.run


async def _propose(services: Services, project: str, name: str, for_the_owner: bool, passes: Sequence[int]) -> Proposal:
    """It changes nothing, and runs none of the project's commands."""
    await watch_from_now(services, project)
    with services.journal.read() as tx:
        named = pull_named(tx, project, name)
        run = named.work and tx.runs.find(id=named.work.run or "", state=LIVE)
        lane = run and Lane(services, None, run, definition_of(tx, run.id), "gate")
        hosted = tx.watches.get(project).site is not None
        stuck = run and tx.requests.find(run=run.id, state="open", topic="step")
        if named.work and not lane and not named.work.has_landed and (layers := stacks.layers_in(tx, named.work)):
            lower = one_line(tx.works.get(layers[0].work).definition.title)
            cause = f"{named.work.branch} also holds {lower}, which is not merged"
            raise Refusal(cause, "laneherd start builds that first; without the dependency, it rebuilds this branch")
    if lane and not lane.work.outside:
        proposal = await _of_work(lane, for_the_owner)
    elif hosted and named.number is None:
        raise Refusal(f"{one_line(name)} has no pull request", "laneherd status")
    else:
        branch = named.branch or str(named.work and named.work.branch)
        proposal = await _of_outside(services, project, named.number, branch, for_the_owner)
        if lane and lane.work.head == proposal.candidate.head and not stuck:
            proposal = await _of_work(lane, for_the_owner)
        elif lane:
            proposal = replace(proposal, supersedes=lane.run.id)
    with services.journal.read() as tx:
        standing = [hold for hold in holds.holds_on(tx, project) if hold.id not in passes]
        hold = hold_on(tx, proposal.work.id, passes) if proposal.work else holds.described(standing)
    approved = proposal.candidate.approved or proposal.approves
    return replace(proposal, candidate=replace(proposal.candidate, hold=hold, approved=approved))


def _queue_up(
    tx: Transaction, services: Services, project: str, proposal: Proposal, caller: Caller, relay: str | None
) -> WorkRecord:
    work, head = proposal.work, proposal.candidate.head
    if proposal.outside:
        if proposal.candidate.merged:
            raise Refusal(f"{proposal.branch} is merged into {proposal.base} already", "laneherd status")
        if faults := [item for item in checklist(proposal.candidate) if item.name in _HOPELESS and not item.passed]:
            cause = "; ".join(f"{item.name}: {one_line(item.fault, 500)}" for item in faults)
            raise Refusal(f"{proposal.branch} fails the gate at {cause}", "put that right, and run it again")
        if proposal.supersedes:
            end_run(tx, proposal.supersedes, "cancelled", f"{caller} has queued it anew")
        if any(other.pinned == head for other in under_way(tx, project, proposal.branch)):
            raise Refusal(f"{proposal.branch} is queued already", "laneherd status")
        work = start_outside(tx, project, proposal.outside, services.checkout(project))
        if shown := proposal.outside.shown:
            ask_to_confirm(tx, str(work.run), head, proposal.warning, shown.url)
    assert work
    if proposal.approves:
        _approve(tx, work, proposal.fork, head, caller, relay)
    return work


async def _of_work(lane: Lane, for_the_owner: bool) -> Proposal:
    """A lane's approval is given on its request, which shows what is approved, unless people do the merging."""
    work, record = lane.work, lane.pull
    if work.head is None or (lane.board.hosted and record is None):
        raise Refusal(f"{work.definition.title} has not been handed in yet", "laneherd status")
    if record:
        await (await connect(lane.services, lane.run.project)).remote.fetch_base(lane.board.base)
        await fetch_handed_in(lane, work.head)
    foreseen = await forge_of(lane).foresee(await on_its_stack(lane, pull_of(lane)))
    candidate = await candidate_of(lane, work.head, foreseen, None)
    approves = for_the_owner and not candidate.approved and (lane.is_merged_by_people or work.outside == "named")
    fork = await lane.fork(work.head)
    return Proposal(candidate, lane.branch, lane.board.base, record and record.number, approves, fork, work)


async def _of_outside(
    services: Services, project: str, number: int | None, branch: str, for_the_owner: bool
) -> Proposal:
    checkout = services.checkout(project)
    git, config = checkout.git, checkout.config()
    shown = await _read(services, project, number) if number else None
    head = shown.head if shown else await git.branch_head(branch)
    if head is None:
        raise Refusal(f'there is no lane or branch "{one_line(branch, 80)}"', "name one that exists")
    base = shown.base if shown else await checkout.base_branch(config)
    sandboxed = is_sandboxed(checkout, config)
    warning = shown and await warning_for((await connect(services, project)).host, shown, sandboxed)
    if shown:
        # Under its own name, a fork's branch would be taken for ours or for another fork's.
        branch = f"pull/{number}/head" if shown.from_fork else shown.branch
    with services.journal.read() as tx:
        site = tx.watches.get(project).site if shown else None
    tip = await git.tip(base_ref_on(site, base))
    outside = await named_branch(checkout, branch, base, tip, head, shown)
    change = merging.Change(head, outside.start, "")
    changed, forge = await git.changed(outside.start, head), None
    with services.journal.read() as tx:
        account, is_integration = tx.watches.get(project).account, is_integration_branch(tx, project, outside.branch)
        if (night := last_landing(tx, project, outside.branch)) and not warning:
            message = "\n".join([night.message.partition("\n")[0], *outside.message.split("\n")[1:]])
            outside = replace(outside, kind="integration", message=message, facts=night.facts)
    if shown:
        forge = Situation(shown, base, config.merge.required_checks, config.watch, account)
        forge = replace(forge, has_base=await git.is_ancestor(tip, head), configured_method=config.merge.method)
    assessment = await assess_changes(config, await Changes.committed(git, outside.start, head, changed))
    is_flagged = any(each.asks for each in assessment.flags)
    facts = ApprovalFacts(
        bool(shown),
        is_integration_branch=is_integration,
        changed=changed,
        links=linked_settings(checkout.root),
        is_flagged=is_flagged,
    )
    ground = why_ask(config, "merge", replace(facts, rules="unjudged") if config.ask_when else facts)
    merge = await merging.merge(git, tip, change)
    _, checks = for_a_lane(config, await tree_in(git, merge.tree, tip, config.check.packages.exclude), changed)
    pointers = await pointers_between(checkout, services.home, tip, merge.tree, with_lfs=not shown)
    candidate = Candidate(
        head=head,
        branch_head=head,
        hold=None,
        conflicts=merge.conflicts,
        required=[*checks, *acceptance_commands(config.merge.acceptance, changed)],
        checks=None,
        needs_approval=ground is not None,
        is_unjudged=ground == "unjudged",
        approved=False,
        title=outside.title,
        convention=config.merge.title,
        merged=not shown and await merging.merged_as(git, tip, change) is not None,
        forge=forge,
        dangling=None if merge.conflicts else failure_of(pointers),
    )
    return Proposal(
        candidate, outside.branch, base, number, for_the_owner, outside.start, outside=outside, warning=warning
    )


async def _read(services: Services, project: str, number: int) -> Pull:
    connection = await connect(services, project)
    try:
        shown = await connection.host.pull(number)
    except Declined as declined:
        raise Refusal(f"#{number} cannot be read: {declined.reason}", "check its number") from None
    if not shown.head:
        raise Refusal(f"there is no pull request #{number}", "check its number")
    await connection.remote.fetch_base(shown.base)
    await connection.remote.fetch_pull(number)
    return await with_access(connection.host, shown, None, {})


def _approve(tx: Transaction, work: WorkRecord, fork: str, head: str, caller: Caller, relay: str | None) -> None:
    about = about_run(tx, tx.runs.get(work.run))
    text = f"Merge {work.definition.title} ({head[:8]}) into {tx.boards.get(work.board).base}"
    key = f"{work.run}/merge command/{fork}/{head}"
    if not tx.requests.find(key=key):
        decision = Decision("approved", "", caller, relay, "merge")
        request = record_unasked(tx, about, key, text, decision, head, "approval", "merge", fork)
        emit(tx, about, "decision.approved", f"request {request.id} approved by {caller}: {text}")
        wake_run(tx, str(work.run))
