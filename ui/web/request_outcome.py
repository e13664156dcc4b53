"""What has followed from a decision, and what would hold up an approval."""

from dataclasses import dataclass

from ...core.text import one_line
from ...engine.merge.gate import hold_on
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import RequestRecord
from ...journal.records.merges import IN_LINE
from ...journal.sorting_outcomes import after_rejection
from ...journal.work_status import status_of


@dataclass(frozen=True)
class Outcome:
    tone: str
    """A state's name."""
    word: str
    detail: str = ""


def outcome_of(tx: Transaction, request: RequestRecord) -> Outcome | None:
    """Of an open request, only a hold. None where the request is about no work."""
    if (work := tx.works.find(id=request.work or 0)) is None or not work.run:
        return None
    board = tx.boards.get(work.board)
    lands = request.topic in ("publish", "merge") and request.state in ("open", "approved")
    state, reason = status_of(tx, board, work)
    hold = lands and work.state == "started" and hold_on(tx, work.id)
    if request.state == "open":
        return Outcome("blocked", "An approval will wait", str(hold)) if hold else None
    if work.state == "merged" and work.merged_as:
        word = "Merged" if lands else "Since merged"
        return Outcome("done", f"{word} into {work.merged_into or board.base} as {work.merged_as[:8]}")
    if state == "blocked":
        return Outcome(state, "It waits for you again")
    if hold:
        return Outcome("blocked", "Held", str(hold))
    entry = tx.merges.find(run=work.run, state=IN_LINE) if lands else None
    if entry and entry.state == "held" and not entry.enqueued:
        return Outcome("blocked", "Held", str(entry.reason))
    if entry:
        return Outcome("merging", "Queued", str(entry.reason) if entry.enqueued else "it is tested, and then merged")
    if work.outside == "integration" and work.state == "removed" and not lands:
        return Outcome("working", "The branch is reworked", after_rejection(tx, request) or "a new request follows")
    if lands and work.state != "started":
        return Outcome("failed", "Not merged", one_line(str(reason), 300))
    return Outcome(state, state.capitalize(), one_line(str(reason), 300))
