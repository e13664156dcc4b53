"""Charges each turn once, to its agent, its budgets and its board, and adds up what a board has used."""

from collections import Counter
from collections.abc import Sequence

from ..core.agents.routing import Choice
from ..core.scheduling.spending import BoardSpending
from . import agents, budgets
from .db.transaction import Transaction
from .records.boards import WorkRecord
from .records.runs import RunRecord
from .records.spending import OpenTurnRecord, TallyRecord


def open_turn(tx: Transaction, run: RunRecord, agent: str, choice: Choice, directory: str) -> str:
    payers = budgets.payers(tx, run)
    board = next((about.board for about, _ in payers.values() if about.board), None)
    turn = OpenTurnRecord(
        id=f"{tx.here}:{directory}", host=tx.here, agent=agent, directory=directory, choice=choice, board=board,
        work=_work_of(tx, run), budgets=tuple(payers),
    )  # fmt: skip
    return tx.open_turns.put(turn).id


def _work_of(tx: Transaction, run: RunRecord) -> int | None:
    """A spawned agent's turns count for the work whose agent has spawned it."""
    parent = run.agent and tx.agents.get(run.agent).parent
    return _work_of(tx, tx.runs.get(parent)) if parent else run.work


def close_turn(tx: Transaction, id: str, tokens: int | None, cost: float | None) -> None:
    """None is not known. A second call does nothing."""
    if (turn := tx.open_turns.find(id=id)) is None:
        return
    tx.open_turns.delete(id=id)
    budgets.charge_to(tx, turn.budgets, tokens=tokens or 0, cost=cost or 0)
    if agent := tx.agents.find(id=turn.agent):
        tx.agents.update(agent.id, tokens=agent.tokens + (tokens or 0), cost=agent.cost + (cost or 0))
    if turn.board:
        key = f"{turn.board}/{turn.work or 0}/{turn.choice.name}"
        tally = tx.tallies.find(id=key) or tx.tallies.add(
            TallyRecord(id=key, board=turn.board, work=turn.work, profile=turn.choice.name)
        )
        tx.tallies.update(
            key,
            tokens=tally.tokens + (tokens or 0),
            cost=tally.cost + (cost or 0),
            unpriced=tally.unpriced + (tokens is not None and cost is None),
            uncounted=tally.uncounted + (tokens is None),
        )


def tell_unpriced(tx: Transaction, id: str) -> None:
    """Before the turn is closed. Once for a board's profile, or else for an agent, if a budget limits the cost."""
    turn = tx.open_turns.find(id=id)
    if turn and any(each.budget.cost for each in tx.budgets.all(id=turn.budgets)):
        agent, tallies = tx.agents.get(turn.agent), tx.tallies.all(board=turn.board or 0, profile=turn.choice.name)
        if not (any(each.unpriced for each in tallies) if tallies else agent.tokens):
            text = f"reports no cost, so the budget's cost= does not count the turns of {turn.choice.name}"
            agents.tell(tx, agent, "agent.unpriced", text)


def is_abandoned(tx: Transaction, turn: OpenTurnRecord) -> bool:
    """Its step has ended without it, as by a cancel, a timeout or the move of its lane."""
    agent = tx.agents.find(id=turn.agent, turn=turn.directory, host=turn.host)
    return agent is None or agent.step is None


def spending_of(tx: Transaction, board: int) -> BoardSpending:
    """Its `str` says it in words."""
    return _sum(tx, tx.tallies.all(board=board), tx.open_turns.all(board=board))


def spending_on(tx: Transaction, works: Sequence[WorkRecord]) -> BoardSpending:
    """Unknown for work that has begun, until a turn of it has ended or if it predates the tallies."""
    boards, ids = tuple({work.board for work in works}), tuple(work.id for work in works)
    if not (tallies := tx.tallies.all(board=boards, work=ids)) and any(work.run for work in works):
        return BoardSpending(tokens=None, cost=None)
    spending = _sum(tx, tallies, tx.open_turns.all(board=boards, work=ids))
    is_old = any(not each.profile for each in tx.tallies.all(board=boards, work=None))
    is_partial = is_old and {work.id for work in works if work.run} - {each.work for each in tallies}
    return spending.model_copy(update={"predates_totals": True}) if is_partial else spending


def _sum(tx: Transaction, tallies: Sequence[TallyRecord], open_turns: Sequence[OpenTurnRecord]) -> BoardSpending:
    uncounted = Counter(turn.choice.name for turn in open_turns if is_abandoned(tx, turn))
    unpriced = Counter[str]()
    for each in tallies:
        uncounted += Counter({each.profile: each.uncounted})
        unpriced += Counter({each.profile: each.unpriced})
    is_old = any(not each.profile for each in tallies)
    tokens, cost = sum(each.tokens for each in tallies), round(sum(each.cost for each in tallies), 6)
    return BoardSpending(
        tokens=tokens if tokens or not (uncounted or is_old) else None,
        cost=cost if cost or not (uncounted or is_old or unpriced) else None,
        unpriced=dict(unpriced),
        uncounted=dict(uncounted),
        predates_totals=is_old,
    )
