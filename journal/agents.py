"""The life of an agent's row, and the messages that wait for it."""

from ..core.agents.context_fill import ContextUse
from ..core.reasons import Reason
from ..core.text import one_line
from .db.transaction import Transaction
from .events import Subject, about_run, emit
from .records.agents import AgentRecord, MessageRecord


def _about(tx: Transaction, agent: AgentRecord) -> Subject:
    run = tx.runs.find(id=agent.run)
    return about_run(tx, run) if run else Subject(agent.project)


def tell(tx: Transaction, agent: AgentRecord, kind: str, text: str, *, wakes: bool = False) -> None:
    emit(tx, _about(tx, agent), kind, f"{agent.name} {text}", wakes=wakes, data={"agent": agent.name})


def note_context(tx: Transaction, agent: AgentRecord, reading: ContextUse) -> None:
    """A level is reported once, and again only after the fill has fallen below it."""
    tx.agents.update(agent.id, context=reading)
    if reading.has_risen_from(agent.context):
        # Every other agent hands over by itself.
        own = agent.origin == "coordinator"
        advice = "; write a hand-over note and go on in a fresh session" if own else ""
        tell(tx, agent, f"context.{reading.level}", f"has filled {reading} of its context{advice}", wakes=own)


def close(tx: Transaction, agent: AgentRecord, reason: Reason | str) -> None:
    """Its session stays, for whatever takes it up again."""
    if agent.closed is None:
        tx.agents.update(agent.id, closed=tx.now, untidy=True, step=None, interrupted=False, reason=reason)
        give_up_messages(tx, agent, str(reason))


def waiting_messages(tx: Transaction, agent: str) -> list[MessageRecord]:
    return tx.messages.all(agent=agent, state="queued")


def is_at_work(tx: Transaction, spawned: AgentRecord) -> bool:
    """Or about to be, with a message."""
    busy = tx.runs.find(id=spawned.run, ended=None) and not spawned.interrupted
    return bool(busy or waiting_messages(tx, spawned.id))


def mark_delivered(tx: Transaction, agent: AgentRecord) -> None:
    """Those of its latest turn, whose prompt it has acknowledged."""
    for message in tx.messages.all(agent=agent.id, state="queued", turn=agent.turn):
        tx.messages.update(message.id, state="delivered")
        tell(tx, agent, "message.delivered", f"has taken a message: {one_line(message.text, 80)}")


def give_up_messages(tx: Transaction, agent: AgentRecord, reason: str) -> None:
    for message in waiting_messages(tx, agent.id):
        tx.messages.update(message.id, state="undelivered")
        text = f"never got a message ({one_line(reason, 100)}): {one_line(message.text)}"
        tell(tx, agent, "message.undelivered", text, wakes=True)
