"""Asks for an approval where one is needed, and finds the one that covers a change."""

from collections.abc import Sequence
from dataclasses import replace

from ...adapters.git import merging
from ...adapters.project.linked_settings import linked_settings
from ...core.checks.flags import flag_lines, why_they_ask
from ...core.checks.work_rules import approval_text
from ...core.forge.next_action import Pending, Stuck
from ...core.hashes import short_hash
from ...core.inbox.delegation import Scope
from ...core.merge.approval_policy import ApprovalFacts, Ground, Stage, asking_paths, why_ask
from ...core.pipelines.outcomes import Failed, Failure, Waiting, abandoned
from ...core.reasons import Reason
from ...core.recap.text import recap_in_a_message
from ...core.text import counted, one_line, quoted
from ...journal.closing_words import quoted_words
from ...journal.db.conditions import other_than, under
from ...journal.db.transaction import Transaction
from ...journal.hosts import public_name
from ...journal.integration_branches import is_integration_branch
from ...journal.records.boards import OFF_THE_BOARD, WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.requests import withdraw
from ...journal.screenshots import note_screenshots
from ...journal.stacks import continued_by
from ..forge.published import forge_of, head_to_publish, is_merged, pull_of, unmoved_pull
from ..forge.wait import look, until_ready
from ..lanes.dropped_commits import dropped_in
from ..lanes.flags import recorded_flags
from ..lanes.footing import what_it_stands_on
from ..lanes.recap import recap_for_landing
from ..lanes.repairs import for_the_agent
from ..lanes.screenshots import end_interrupted_screenshots, screenshots_of, take_screenshots
from ..lanes.status_marks import is_only_agreed_marks
from ..lanes.warnings import remarks_on
from ..steps.call import LOOK_AGAIN, waiting_for
from ..steps.lane import Lane
from .approved_diff import has_shown, made_on
from .ask_when import judge_by_rules, rule_state, why_rules_ask

_DIFF_FILES = 40
_OFF = "/off-the-board/"
_RULED = "/ask_when/"

_WITHDRAWN = {
    "checks": "its checks are no longer green",
    "conflict": "it has a conflict now",
    "feedback": "new feedback is repaired first",
    "moved": "a new commit supersedes it",
}


async def obtain_approval(lane: Lane, stage: Stage) -> None:
    await end_interrupted_screenshots(lane)
    until = await _heed_the_forge(lane) if stage == "merge" else None
    if lane.work.state == "merged" or (stage == "merge" and await is_merged(lane)):
        return
    if stage == "publish" and (landing := _unpublished_plan(lane)) and landing.state == "started":
        raise Waiting("waits for its plan to be published, since its branch has that too", until=lane.now + LOOK_AGAIN)
    try:
        head = await head_to_publish(lane) if stage == "publish" else (await unmoved_pull(lane)).change.head
    except Failed:
        _withdraw(lane, "a new commit supersedes it")
        raise
    if await _needs_a_judge(lane, stage, head):
        await judge_by_rules(lane, head)
        # That took minutes, in which the branch, the forge or the config may have changed.
        await obtain_approval(replace(lane), stage)
        return
    if not await ground_to_ask(lane, stage, head) or await is_approved(lane, stage, head):
        _withdraw(lane, "the policy no longer asks for it")
        return
    lane.doing("waiting", "waits for an approval")
    if (request := await _request(lane, stage, head)) is None:
        await obtain_approval(replace(lane), stage)
        return
    if request.state == "open":
        waiting = waiting_for(request)
        waiting.until = until
        raise waiting
    if request.state == "withdrawn":
        raise Failed(Failure(kind="moved", message=f"The approval was withdrawn: {request.answer}.", remedy="again"))
    if request.state == "rejected" and lane.work.lane is None:
        raise abandoned(f"rejected: {request.answer}")
    if request.state == "rejected":
        reason = quoted(request.answer, None)
        raise for_the_agent(lane, "rejected", f"Your work was rejected. The reason, quoted:\n{reason}")


async def _heed_the_forge(lane: Lane) -> float | None:
    """A request that says "green" does not outlast that. Returns when to look again."""
    if lane.pull is None or lane.work.state == "merged":
        return None
    try:
        verdict, _ = await look(lane)
    except Failed as error:
        _withdraw(lane, _WITHDRAWN.get(error.failure.kind, "the work needs another look first"))
        raise
    # The plan is asked for at once, before its checks.
    if (isinstance(verdict, Stuck) and not lane.work.is_plan) or lane.recall("stuck"):
        if not lane.recall("stuck"):
            _withdraw(lane, _WITHDRAWN["checks"])
            lane.note("round", (lane.recall("round") or 0) + 1)
            lane.note("stuck", True)
        await until_ready(lane)
        lane.note("stuck", False)
    return verdict.until if isinstance(verdict, Pending) else None


async def _needs_a_judge(lane: Lane, stage: Stage, head: str) -> bool:
    """Only for a change that would otherwise go on without the owner."""
    if not (stage == "merge" or lane.is_guest) or await rule_state(lane, head) != "unjudged":
        return False
    if lane.board.target is not None:
        # Nothing asks here, and the final request shows the verdict.
        return True
    if await is_approved(lane, stage, head):
        return False
    is_delegated = await _has_approval(lane, stage, head, may_be_delegated=not _is_flagged(lane, head))
    return is_delegated or await ground_to_ask(lane, stage, head) == "unjudged"


async def ground_to_ask(lane: Lane, stage: Stage, head: str) -> Ground | None:
    work, board = lane.work, lane.board
    with lane.read() as tx:
        is_integration = bool(work.outside) and is_integration_branch(tx, lane.run.project, lane.branch)
    is_last_word = stage == "merge" or lane.is_guest
    facts = ApprovalFacts(
        board.hosted,
        into_integration_branch=board.target is not None,
        is_integration_branch=is_integration,
        is_edited_plan=work.is_plan and work.key != board.started_with,
        is_in_doubt=is_last_word and await _doubt(lane, head) is not None,
        has_left_its_board=_why_off(lane) is not None,
        changed=await lane.changed(head) if is_last_word and not work.is_plan else (),
        links=linked_settings(lane.checkout.root) if is_last_word else {},
        is_flagged=_is_flagged(lane, head),
        rules=await rule_state(lane, head) if is_last_word else "clear",
        is_guest=lane.is_guest,
    )
    return why_ask(lane.config, stage, facts)


def _is_flagged(lane: Lane, head: str) -> bool:
    flags = recorded_flags(lane, head)
    return flags is None or any(each.asks for each in flags)


def _why_off(lane: Lane) -> str | None:
    if lane.work.lane is None or lane.work.position != OFF_THE_BOARD:
        return None
    with lane.read() as tx:
        claim = tx.claims.find(id=lane.work.id)
    return f"This has changed since it began: {claim.doubt}." if claim else "Its row is no longer on the board."


def _mark(lane: Lane) -> str:
    """Ends the key of a request that names that very doubt."""
    return _OFF + short_hash(why) if (why := _why_off(lane)) else ""


async def _doubt(lane: Lane, head: str) -> str | None:
    """Why the owner may not want this merged, whatever the policy says."""
    git, work = lane.checkout.git, lane.work
    if why := _why_off(lane):
        return why
    if work.outside == "named" and not await forge_of(lane).covers(str(work.pinned), pull_of(lane, head)):
        return f"It has changed since it was queued at {str(work.pinned)[:8]}."
    if work.outside and (dropped := await dropped_in(lane, head)):
        return f"It brings back {counted(len(dropped), 'commit')} that {lane.board.base} has dropped."
    if _unpublished_plan(lane) and await lane.fork(head) == work.start:
        return "This also publishes the version of the plan that it began with, which you have not approved."
    if work.lane and work.carries:
        tip = await lane.base_tip()
        plan = merging.Change(work.carries, f"{work.carries}^", work.definition.plan)
        if await lane.fork(head) != work.start and not await merging.merged_as(git, tip, plan):
            return "It carries a version of the plan that has not reached the base branch."
    return None


def _unpublished_plan(lane: Lane) -> WorkRecord | None:
    """The work that is to offer the plan, on which the branch is built, where a push needs an approval."""
    asks = lane.is_guest or (lane.board.hosted and why_ask(lane.config, "publish", ApprovalFacts(hosted=True)))
    if not (asks and (work := lane.work).lane and work.carries):
        return None
    with lane.read() as tx:
        landings = tx.works.all(board=work.board, lane=None, carries=work.carries)
    return None if not landings or any(each.head for each in landings) else landings[-1]


def _guarded(lane: Lane, changed: Sequence[str]) -> str | None:
    paths = [] if lane.work.is_plan else asking_paths(lane.config, changed, linked_settings(lane.checkout.root))
    return f"It changes {one_line(', '.join(paths))}, which always asks." if paths else None


async def is_approved(lane: Lane, stage: Stage, head: str) -> bool:
    if await _follows_from_no_change(lane, head):
        return True
    may_be_delegated = not _is_flagged(lane, head) and await rule_state(lane, head) == "clear"
    return await _has_approval(lane, stage, head, may_be_delegated=may_be_delegated)


async def _has_approval(lane: Lane, stage: Stage, head: str, *, may_be_delegated: bool) -> bool:
    with lane.read() as tx:
        runs = (*continued_by(tx, lane.run.id), lane.run.id)
        approvals = tx.requests.all(run=runs, topic=("publish", "merge"), state="approved")
        # What a guest publishes may be merged at any time, so each change has to have been shown.
        if stage == "publish" and not lane.is_guest:
            return bool(approvals)
        approvals = [each for each in approvals if each.topic == stage or _may_merge(tx, each)]
    mark = _mark(lane)
    approvals = [approval for approval in approvals if approval.key.endswith(mark)]
    if not may_be_delegated:
        approvals = [approval for approval in approvals if not approval.delegation]
    if lane.is_merged_by_people and stage == "merge":
        approvals = [approval for approval in approvals if approval.topic == "merge"]
    return any([await has_shown(lane, approval, head) for approval in reversed(approvals)])


async def _follows_from_no_change(lane: Lane, head: str) -> bool:
    """The owner who has agreed that no change is needed is not asked again about the mark which says so."""
    if lane.is_merged_by_people or not await is_only_agreed_marks(lane, head) or await _doubt(lane, head):
        return False
    with lane.read() as tx:
        return any(
            not each.delegation for each in tx.requests.all(run=lane.run.id, topic="unchanged", state="approved")
        )


def _withdraw(lane: Lane, reason: str) -> None:
    with lane.write() as tx:
        withdraw(tx, reason, run=lane.run.id, topic=("publish", "merge"))


async def _request(lane: Lane, stage: Stage, head: str) -> RequestRecord | None:
    """None if screenshots had to be taken first. That takes minutes, so what led here may no longer hold."""
    ruled = await why_rules_ask(lane, head) if stage == "merge" or lane.is_guest else None
    mark, head = _mark(lane), await _head_asked_about(lane, head)
    rule_mark = _RULED + short_hash(ruled) if ruled else ""
    with lane.write() as tx:
        for earlier in tx.requests.all(run=lane.run.id, topic=stage, state="open"):
            is_current = earlier.key.endswith(mark) if mark else _OFF not in earlier.key
            if not is_current:
                withdraw(tx, Reason.of("doubt_changed"), id=earlier.id)
            elif earlier.head == head and not (rule_mark in earlier.key if ruled else _RULED not in earlier.key):
                withdraw(tx, Reason.of("rules_changed"), id=earlier.id)
        changes = len(tx.requests.all(run=lane.run.id, withdrawn_for=("doubt_changed", "rules_changed")))
        name = f"approval/{head}/{lane.recall('round') or 0}" + (f".{changes}" if changes else "") + rule_mark + mark
        withdraw(tx, "a new commit supersedes it", head=other_than(head), run=lane.run.id, topic=stage)
        if request := tx.requests.find(key=f"{lane.run.id}/{lane.key}#{name}"):
            return request
    fork = await lane.fork(head)
    if await take_screenshots(lane, fork, head):
        return None
    paths = await lane.checkout.git.changed(fork, head)
    flags = recorded_flags(lane, head) or ()
    guarded = " ".join(filter(None, [why_they_ask(flags), _guarded(lane, paths), ruled])) or None
    text = await _question(lane, stage, fork, head, guarded)
    if shots := screenshots_of(lane, fork, head):
        text = text.replace("\n", f"\n{shots.headline}\n", 1) + f"\n{shots.details}"
        with lane.write() as tx:
            note_screenshots(tx, lane.run.id, f"{lane.run.id}/{lane.key}#{name}", shots)
    with lane.read() as tx:
        guarded = guarded or _kept_for_the_owner(tx.requests.all(project=lane.run.project, head=head, kind="approval"))
    guarded = "it is flagged" if why_they_ask(flags) else guarded
    return lane.request(
        name, "approval", stage, text, head=head, fork=fork, paths=paths, flags=flags, escalation=guarded,
        attachments=shots.pictures if shots else (),
    )  # fmt: skip


async def _head_asked_about(lane: Lane, head: str) -> str:
    """A stack is approved in one sitting, in the middle of which its pull requests move and take the base in."""
    if not (lane.work.below and (pull := lane.pull) and pull.moved_at and pull.moved_at != head):
        return head
    stem = f"{lane.run.id}/{lane.key}#approval/{pull.moved_at}"
    with lane.read() as tx:
        asked = tx.requests.all(key=under(stem), state=("open", "rejected"))
    return pull.moved_at if asked and await has_shown(lane, asked[-1], head) else head


def _kept_for_the_owner(earlier: Sequence[RequestRecord]) -> str | None:
    """What was asked about the same commit before."""
    for request in earlier:
        if request.state == "rejected" and (request.decided_by == "owner" or request.relay):
            return f"The owner has rejected this very commit, in request {request.id}."
    return next((request.escalation for request in earlier if request.escalation), None)


async def _question(lane: Lane, stage: Stage, old: str, head: str, guarded: str | None) -> str:
    git, work, base = lane.checkout.git, lane.work, lane.board.base
    if work.is_plan:
        question = f"Commit the plan ({head[:8]}) to {base}? Lanes work meanwhile, and merge after it."
        question = question if work.definition.plan else f"Commit the tasks' statuses ({head[:8]}) to {base}?"
        unchecked = "none: only the plan's own files change"
    else:
        verb = "Merge" if stage == "merge" else "Publish"
        question = f"{verb} {work.definition.title} ({head[:8]}) {'into' if stage == 'merge' else 'for'} {base}?"
        question = " ".join(filter(None, [question, await _doubt(lane, head), guarded]))
        question = "\n".join([question, *what_it_stands_on(lane)])
        unchecked = "none have run" if lane.config.commands.checks else "none: the project has no commands"
    if (site := lane.site) and site.is_guest:
        question += f" It becomes a pull request on {site.repo}, whose maintainers may then merge it."
    with lane.read() as tx:
        approved = tx.requests.all(work=work.id, topic=("publish", "merge"), state="approved")
        words = quoted_words(tx, lane.run.id)
    agreed = await made_on(lane, approved[-1], old) if approved else None
    earlier, since = (approved[-1].head, agreed.tree) if agreed else (None, old)
    diff = await git.text("-c", "core.quotePath=false", "diff", "--no-color", "--stat=76",
                          "--ignore-submodules=none", f"--stat-count={_DIFF_FILES}", since, head)  # fmt: skip
    shown = record.shown if (record := lane.pull) and record.shown.head == head else None
    theirs = [f"{one_line(check.name)} is {check.result} on the forge" for check in shown.checks] if shown else []
    checks = [*map(str, work.checks), *theirs[:_DIFF_FILES]]
    notes = {"Flags": flag_lines(recorded_flags(lane, head) or ())}
    if recap := await recap_for_landing(lane):
        question, notes = f"{question}\n{recap_in_a_message(recap)}", {}
    lines = [approval_text(question, notes, diff, checks, unchecked, work.message, earlier), *words, *remarks_on(lane)]
    if earlier:
        lines.append(f"That diff: git diff {since[:12]} {head[:12]}")
    if (host := public_name(lane.run.host)) and lane.board.hosted:
        lines.append("On another host, first: git fetch origin" if shown else f"It is only on {host}.")
    return "\n".join([*lines, f"The whole diff: git diff {old[:12]} {head[:12]}", *([shown.url] if shown else [])])


def _may_merge(tx: Transaction, approval: RequestRecord) -> bool:
    """Whether whoever gave this approval could have approved a merge."""
    return not approval.delegation or "merge" in Scope(**tx.delegations.get(approval.delegation).scope).kinds
