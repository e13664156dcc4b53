"""The board loop: read the board, notice what people did by hand, and start what is ready."""

from ...adapters.project.boards import BoardSnapshot, survey
from ...core.errors import Refusal
from ...core.scheduling.schedule import Wait
from ...journal import hosts
from ...journal.due import wake_run
from ...journal.leases import Lease
from ...journal.probes import expect_smoke_tests
from ...journal.records.boards import BoardRecord
from ..merge.outside_work import integration_branch, start_outside, under_way
from ..projects.settings_review import review_settings
from ..services import Services
from .briefs import plan_brief, plan_facts
from .plan_commit import land_plan
from .rows import match_rows, merged_phases
from .start_work import Launcher, Rules, conclude, is_over, rules_for, start_lane, try_house_rules
from .ticket_loop import herd_tickets
from .upkeep import catch_up, has_moved_unseen, note_problem, requeue_held


async def advance_board(services: Services, id: int) -> list[str]:
    """Returns the names of the runs that it started."""
    with services.journal.write() as tx:
        # Cleared first: whatever changes from here on makes the board due again.
        board = tx.boards.update(id, due=False)
        lease = hosts.take_as_scheduler(tx, board.project, f"board:{id}", "board")
    try:
        review_settings(services, board.project)
        if board.kind != "plan":
            return await herd_tickets(services, board, lease)
        return await _herd_plans(services, board, lease) if board.state == "running" else []
    except Refusal as refusal:
        with services.journal.write(lease) as tx:
            note_problem(tx, tx.boards.get(id), refusal)
        return []


async def _herd_plans(services: Services, board: BoardRecord, lease: Lease) -> list[str]:
    checkout, id = services.checkout(board.project), board.id
    config = checkout.config()
    if (merged_before := await catch_up(services, checkout, board)) is None:
        return []
    async with services.checkout_lock(board.project):
        seen = await survey(checkout, board.path, board.base_ref, board.files)
    if has_moved_unseen(services, board, seen.tip):
        return []
    rules = rules_for(checkout, config, seen.board.work)
    try_house_rules(config, plan_facts(seen, board.name, board.base).values(), board.hosted)
    carries, hold = await land_plan(services, checkout, board, seen, lease)
    night = await integration_branch(checkout, board, seen.board)
    with services.journal.write(lease) as tx:
        board = tx.boards.update(id, problem=None, hold=hold, files=(board.path, *seen.board.plans))
        if board.state != "running":
            return []
        if any(work.id not in merged_before for work in tx.works.all(board=id, state="merged")):
            # Work that started now would not see that merge. The board is due again because of it.
            return []
        # The rows are matched after each merge, which gives it its digest.
        for work in tx.works.all(board=id, state="merged", digest=None):
            expect_smoke_tests(tx, work, config.watch.deploy)
        match_rows(tx, board, seen)
        refused = Wait(f"waits for the plan: {hold}", "board")
        held = {row.key: refused for row in seen.board.work} if hold and not carries else {}
        launcher = Launcher(tx, board, config, merged_phases(tx, board, seen), held)
        started = _start(launcher, seen, rules, carries)
        requeue_held(tx, board)
        if is_over(tx, board, launcher.expects_more):
            conclude(tx, board)
        if night and tx.boards.get(id).state != "running":
            for work in under_way(tx, board.project, night.branch) or [
                start_outside(tx, board.project, night, checkout)
            ]:
                wake_run(tx, str(work.run))
    return started


def _start(launcher: Launcher, seen: BoardSnapshot, rules: Rules, carries: str | None) -> list[str]:
    tx, board, started = launcher.tx, launcher.board, list[str]()
    facts = plan_facts(seen, board.name, board.base)
    for work in launcher.choose():
        row = work.definition
        brief = plan_brief(row, seen.plans[row.plan], rules.config, tx.lanes.get(work.lane).port)
        work = tx.works.update(work.id, carries=work.carries if work.start else carries)
        started.append(start_lane(tx, work, rules, brief, facts[row.key]))
    return started
