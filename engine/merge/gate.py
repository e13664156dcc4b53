"""Gathering what the gate decides on."""

from collections.abc import Collection
from dataclasses import replace

from ...adapters.forges.protocol import Inspection
from ...core.checks.result import Check
from ...core.config.loosening import rules_digest
from ...core.merge.gate import Candidate
from ...core.reasons import Reason
from ...journal.db.conditions import IS_SET
from ...journal.db.transaction import Transaction
from ...journal.holds import described, holds_on
from ...journal.integration_branches import board_merging_into
from ...journal.runs import JUDGED_BY
from ...journal.sorting import reverts_of
from ...journal.stacks import unmerged_below
from ..forge.published import forge_of, pull_of
from ..forge.wait import situation_of
from ..lanes.acceptance import required_for
from ..lanes.added_tasks import added_tasks
from ..lanes.dangling import landing_faults
from ..lanes.rebuild import why_not_on_base
from ..steps.forge_access import connect, with_access
from ..steps.lane import Lane
from ..tickets.backlogs import ticket_hold
from .approval import ground_to_ask, is_approved
from .approved_diff import lands_own_change


async def candidate_of(
    lane: Lane, head: str, inspection: Inspection, checks: tuple[Check, ...] | None, ahead: Collection[int] = ()
) -> Candidate:
    """All of it is read anew, the config too: the commands before it can take long. The journal comes last.

    `ahead` is the work that lands before it in the same batch.
    """
    lane = replace(lane)
    unread = await ticket_hold(lane)
    work, config, forge = lane.work, lane.config, None
    if record := lane.pull:
        host = (await connect(lane.services, lane.run.project)).host
        fresh = await with_access(host, await host.pull(record.number), record.shown, {})
        forge = await situation_of(lane, record, fresh, inspection)
    required = list(await required_for(lane))
    branch_head = await forge_of(lane).head(pull_of(lane, head))
    ground, approved = await ground_to_ask(lane, "merge", head), await is_approved(lane, "merge", head)
    footing, is_own = await why_not_on_base(lane, head), await lands_own_change(lane, head, inspection)
    dangling, added = await landing_faults(lane, inspection), await added_tasks(lane, inspection)
    with lane.read() as tx:
        judged = tx.memos.find(run=lane.run.id, key=JUDGED_BY)
        return Candidate(
            head=head,
            branch_head=None if lane.board.hosted and not forge else branch_head,
            hold=hold_on(tx, work.id) or unread,
            conflicts=inspection.conflicts,
            required=required,
            checks=checks,
            needs_approval=ground is not None,
            is_unjudged=ground == "unjudged",
            approved=approved,
            title=forge.pull.title if forge else work.message.partition("\n")[0],
            convention=config.merge.title,
            merged=work.state == "merged",
            forge=forge,
            lost_footing=footing,
            tangled=not is_own,
            dangling=dangling,
            added_tasks=added,
            judged_by_older_rules=judged is not None and judged.value != rules_digest(config),
            below=not_yet_below(tx, work.id, ahead),
        )


def not_yet_below(tx: Transaction, id: int, ahead: Collection[int]) -> list[str]:
    """The titles of the work that has to land before this can."""
    return [each.definition.title for each in unmerged_below(tx, tx.works.get(id)) if each.id not in ahead]


def hold_on(tx: Transaction, id: int, passes: Collection[int] = ()) -> Reason | str | None:
    """Why this work may not merge at present, however good it is."""
    work = tx.works.get(id)
    board, run = tx.boards.get(work.board), tx.runs.get(work.run)
    if run.cancels or run.ended:
        return "its run is cancelled" if run.cancels else "its run has ended"
    if run.paused:
        return Reason.of("paused")
    if board.state == "stopped":
        return Reason.of("board_stopped")
    if board.taking_out:
        return f"dropped work is being taken off {board.base}"
    if work.outside and (user := board_merging_into(tx, board.project, str(work.branch))):
        return f"the board {user.name} is still merging into {work.branch}"
    users = tx.boards.all(project=board.project, base=work.branch, target=IS_SET) if work.outside else []
    for each in (each for user in users for each in tx.works.all(board=user.id, state="merged")):
        if each.is_leaving and each.merged_into == work.branch:
            lanes = " ".join(revert.definition.lane for revert in reverts_of(tx, each))
            ways = f"; laneherd start tries its revert again, and laneherd drop {lanes} keeps it" if lanes else ""
            return f"{each.definition.title} is dropped, and still on {work.branch}{ways}"
    if held := described([hold for hold in holds_on(tx, board.project, work) if hold.id not in passes]):
        return held
    return f"merges after the plan: {board.hold}" if work.lane and board.hold else None
