"""What becomes of work once it is off its branch: it stays dropped, or waits to be built anew."""

from ..core.scheduling.sorting import Sorting
from ..core.scheduling.work import TicketLaunch
from . import works
from .db.transaction import Transaction
from .records.boards import WorkRecord


def take_off(tx: Transaction, id: int) -> None:
    """Drops the work, and for a redo queues its next attempt. The caller ends its run."""
    work = tx.works.get(id)
    wish = (work.sorting or Sorting()).model_copy(update={"leaving": False})
    work = works.drop(tx, work, wish)
    if not wish.again:
        return
    row, earlier = work.definition, work.id if work.run else wish.earlier
    anew = Sorting(hints=wish.hints, earlier=earlier, reverts=wish.reverts)
    # A ticket's claim belongs to its work, so that goes on as it would at a `start`.
    if work.run is None or (row.ticket and work.digest is None and not work.merged_as):
        tx.works.update(works.reopen(tx, work).id, sorting=anew, launch=TicketLaunch() if row.ticket else None)
        return
    works.remove(tx, work)
    if row.ticket:
        # Its ticket stays done, so the next attempt is an errand that claims nothing.
        free = {"ticket": None, "needs": (), "met": (), "gates": ()}
        row = row.model_copy(update={**free, "key": f"redo:{row.ticket}", "errand": "redo"})
    tx.works.add(
        WorkRecord(board=work.board, key=row.key, lane=work.lane, position=work.position, definition=row, sorting=anew)
    )


def follow_revert(tx: Transaction, revert: WorkRecord) -> None:
    """Once a revert is merged, the work that it takes back is off the branch."""
    for work in tx.works.all(id=revert.sorting.reverts if revert.sorting else ()):
        if work.is_leaving:
            take_off(tx, work.id)
