"""Work that no plan or backlog lists: a revert, the changes that a rejection asks for, a merged ticket's redo."""

from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.forge.house_rules import facts_of
from ...core.scheduling.sorting import Sorting
from ...core.text import listed, quoted
from ...journal import works
from ...journal.boards import rows_of
from ...journal.closing_words import hand_back_note
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.sorting import awaits_landing
from ..steps.loading import load_for_work
from .briefs import errand_brief
from .start_work import Assignment


def reopen_errands(tx: Transaction, board: BoardRecord) -> None:
    """At a `start`, failed errands are tried again, and reverts and fixes that have landed leave the board."""
    for work in (work for work in rows_of(tx, board.id) if work.definition.errand):
        if work.state in ("failed", "abandoned"):
            works.reopen(tx, work)
        is_over = work.state == "merged" and tx.runs.get(work.run).ended and not work.is_leaving
        if is_over and work.definition.is_correction and not awaits_landing(tx, board, work):
            works.remove(tx, work)


def assign_errand(
    tx: Transaction, board: BoardRecord, work: WorkRecord, checkout: Checkout, config: Config
) -> Assignment:
    row, wish, port = work.definition, work.sorting or Sorting(), tx.lanes.get(work.lane).port
    pipeline = load_for_work(checkout, config.lanes.pipeline_for(row))
    if row.errand == "redo":
        first = [each for each in tx.works.all(board=board.id, lane=work.lane) if each.definition.ticket][-1]
        # Pruning a run empties its brief.
        brief = first.brief or errand_brief(row, checkout, config, port, message=quoted(first.message))
        return Assignment(brief, first.facts, pipeline)
    if row.errand == "revert":
        reverted = [tx.works.get(id) for id in wish.reverts]
        body = "\n".join(f"This reverts commit {each.merged_as}." for each in reverted)
        brief = errand_brief(row, checkout, config, port, reverted=[each.definition.title for each in reverted])
    else:
        rows = [each for each in rows_of(tx, board.id) if each.id != work.id]
        built = [each for each in rows if each.state == "merged" and each.merged_into == board.base]
        dropped = [each.definition.title for each in rows if each.state == "dropped"]
        notes = {each.definition.title: hand_back_note(tx, str(each.run)) for each in built}
        body, reason = "", quoted("".join(wish.hints[:1]), None)
        facts = {"reason": reason, "built": notes, "dropped": listed(dropped), "board": board}
        brief = errand_brief(row, checkout, config, port, **facts)
    return Assignment(brief, facts_of(row, None, board.name, board.base, f"{row.title}\n\n{body}".strip()), pipeline)
