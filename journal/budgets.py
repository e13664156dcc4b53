"""What a run or a board has spent, and the request that is raised when it is all of its budget."""

from ..core.scheduling.budget import Budget, Spending, spent
from .db.transaction import Transaction
from .events import Subject, about_board, about_run
from .records.inbox import RequestRecord
from .records.runs import BudgetRecord, RunRecord
from .requests import raise_request


def of_board(board: int | None) -> str:
    return f"board:{board}"


def payers(tx: Transaction, run: RunRecord) -> dict[str, tuple[Subject, str]]:
    """The budgets that it draws on, each with whose it is: its own, its board's, and those of what has started it."""
    found = {run.lineage: (about_run(tx, run), run.name)} if run.ended is None else {}
    found |= {of_board(board.id): (about_board(board), board.name) for board in tx.boards.all(id=run.board or 0)}
    parent = tx.agents.get(run.agent).parent if run.agent else _taker_of(tx, run)
    return found | (payers(tx, tx.runs.get(parent)) if parent else {})


def _taker_of(tx: Transaction, run: RunRecord) -> str | None:
    """For the lane of an entry of the queue, the run that waits for it."""
    id = tx.works.get(run.work).definition.entry if run.work else None
    entry = tx.queued.find(id=id, state="running") if id else None
    return entry and entry.run


def grant(tx: Transaction, id: str, budget: Budget | None, until: float | None) -> None:
    """Counting starts anew."""
    before = tx.budgets.find(id=id)
    round = before.round + 1 if before else 0
    tx.budgets.put(BudgetRecord(id=id, budget=budget or Budget(), until=until, since=tx.now, round=round))


def renew(tx: Transaction, id: str) -> None:
    """As much again. A time of day that has come is lifted."""
    before = tx.budgets.get(id)
    grant(tx, id, before.budget, before.until if before.until and before.until > tx.now else None)


def charge(tx: Transaction, run: RunRecord, turns: int) -> None:
    charge_to(tx, tuple(payers(tx, run)), turns)


def charge_to(tx: Transaction, ids: tuple[str, ...], turns: int = 0, tokens: int = 0, cost: float = 0) -> None:
    for each in tx.budgets.all(id=ids):
        tx.budgets.update(each.id, turns=each.turns + turns, tokens=each.tokens + tokens, cost=each.cost + cost)


def why_spent(tx: Transaction, id: str, *, for_a_turn: bool, timeless: bool = False) -> str | None:
    """With `timeless`, neither `time` nor `--until` counts."""
    if (record := tx.budgets.find(id=id)) is None:
        return None
    now = record.since if timeless else tx.now
    past_until = not timeless and record.until is not None and now >= record.until
    so_far = Spending(record.turns, record.tokens, now - record.since, past_until, record.cost)
    return spent(record.budget, so_far, for_a_turn=for_a_turn)


def exhaustion(tx: Transaction, about: Subject, name: str, *, for_a_turn: bool) -> RequestRecord | None:
    """The request to wait for, if the budget of this run, or else of this board, allows no more."""
    record = tx.budgets.find(id=tx.runs.get(about.run).lineage if about.run else of_board(about.board))
    if record and (reason := why_spent(tx, record.id, for_a_turn=for_a_turn)):
        go_on = "Approve to go on" + ("" if record.until and tx.now >= record.until else " with as much again")
        text = f"{name} has stopped: {reason}. {go_on}, or reject to {'cancel it' if about.run else 'stop the board'}."
        if tx.requests.find(key=f"budget/{record.id}/{record.round}", state="withdrawn"):
            # Its run ended without a decision, and has been retried.
            record = tx.budgets.update(record.id, round=record.round + 1)
        return raise_request(tx, about, f"budget/{record.id}/{record.round}", "approval", "budget", text)
    return None
