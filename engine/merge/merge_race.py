"""Tests the base branch again if another merge got in just before ours, which no hosted forge can prevent."""

from ...core.checks.result import describe_red
from ...journal import holds
from ...journal.db.transaction import Transaction
from ...journal.events import about_run
from ...journal.requests import raise_notice
from ..lanes.commands import run_on_test_merge
from ..steps.forge_access import connect
from ..steps.lane import Lane

_TESTED = "tested tree"


def expect_tree(lane: Lane, tree: str) -> None:
    """Just before the merge."""
    lane.note_for_run(_TESTED, tree)


async def check_what_landed(lane: Lane) -> None:
    """If it is not the tree that was tested, it is tested now, and a failure holds all further merges."""
    work, git = lane.work, lane.checkout.git
    if not ((tested := lane.recall_of_run(_TESTED)) and work.merged_as):
        return
    if not await git.resolve(f"{work.merged_as}^{{commit}}"):
        await (await connect(lane.services, lane.run.project)).remote.fetch_base(lane.board.base)
    if await git.resolve(f"{work.merged_as}^{{tree}}") in (tested, None):
        return
    lane.doing("waiting", "what has landed is being checked, since another merge got in just before it")
    if red := describe_red(await run_on_test_merge(lane, work.merged_as)):
        why = (
            f"{lane.board.base} fails at {work.merged_as[:8]}: another merge got in just before {work.definition.title}"
        )

        def hold(tx: Transaction) -> None:
            placed = holds.place(tx, lane.run.project, why, "laneherd")
            text = f"{why}.\n{red}\nMend or revert that, then: laneherd hold --clear {placed.id}"
            raise_notice(tx, about_run(tx, lane.run), f"hold/{placed.id}", "lane.parked", text)

        lane.remember("overtaken", hold)
