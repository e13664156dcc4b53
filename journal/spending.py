"""Charges each turn once, to its agent, its budgets and its board, and adds up what a board has used."""

from collections import Counter

from ..core.agents.routing import Choice
from ..core.scheduling.spending import BoardSpending
from . import agents, budgets
from .db.transaction import Transaction
from .records.runs import RunRecord
from .records.spending import OpenTurnRecord, TallyRecord


def open_turn(tx: Transaction, run: RunRecord, agent: str, choice: Choice, directory: str) -> str:
    payers = budgets.payers(tx, run)
    board = next((about.board for about, _ in payers.values() if about.board), None)
    turn = OpenTurnRecord(
        id=f"{tx.here}:{directory}", host=tx.here, agent=agent, directory=directory, choice=choice, board=board,
        budgets=tuple(payers),
    )  # fmt: skip
    return tx.open_turns.put(turn).id


def close_turn(tx: Transaction, id: str, tokens: int | None, cost: float | None) -> None:
    """None is not known. A second call does nothing."""
    if (turn := tx.open_turns.find(id=id)) is None:
        return
    tx.open_turns.delete(id=id)
    budgets.charge_to(tx, turn.budgets, tokens=tokens or 0, cost=cost or 0)
    if agent := tx.agents.find(id=turn.agent):
        tx.agents.update(agent.id, tokens=agent.tokens + (tokens or 0), cost=agent.cost + (cost or 0))
    if turn.board:
        key = f"{turn.board}/{turn.choice.name}"
        tally = tx.tallies.find(id=key) or tx.tallies.add(
            TallyRecord(id=key, board=turn.board, profile=turn.choice.name)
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
        agent, tally = tx.agents.get(turn.agent), tx.tallies.find(id=f"{turn.board}/{turn.choice.name}")
        if not (tally.unpriced if tally else agent.tokens):
            text = f"reports no cost, so the budget's cost= does not count the turns of {turn.choice.name}"
            agents.tell(tx, agent, "agent.unpriced", text)


def is_abandoned(tx: Transaction, turn: OpenTurnRecord) -> bool:
    """Its step has ended without it, as by a cancel, a timeout or the move of its lane."""
    agent = tx.agents.find(id=turn.agent, turn=turn.directory, host=turn.host)
    return agent is None or agent.step is None


def spending_of(tx: Transaction, board: int) -> BoardSpending:
    """Its `str` says it in words."""
    tallies = tx.tallies.all(board=board)
    uncounted = Counter({each.profile: each.uncounted for each in tallies})
    uncounted += Counter(turn.choice.name for turn in tx.open_turns.all(board=board) if is_abandoned(tx, turn))
    unpriced = {each.profile: each.unpriced for each in tallies if each.unpriced}
    is_old = any(not each.profile for each in tallies)
    tokens, cost = sum(each.tokens for each in tallies), round(sum(each.cost for each in tallies), 6)
    return BoardSpending(
        tokens=tokens if tokens or not (uncounted or is_old) else None,
        cost=cost if cost or not (uncounted or is_old or unpriced) else None,
        unpriced=unpriced,
        uncounted=dict(uncounted),
        predates_totals=is_old,
    )
