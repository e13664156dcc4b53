"""An agent that ends its turn before those that it has spawned waits for them, and is then told their results."""

from ...core.pipelines.outcomes import Waiting
from ...core.text import quoted
from ...journal import agents
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ..steps.call import LOOK_AGAIN
from .turns import Conversation

_RESULT_CHARACTERS = 20_000


def outstanding_results(talk: Conversation, turn: str) -> str:
    """Its next prompt. Empty if none was at work when this turn ended."""
    call = talk.call

    def at_work(tx: Transaction) -> list[AgentRecord]:
        return [child for child in tx.agents.all(spawner=talk.agent, closed=None) if agents.is_at_work(tx, child)]

    def collect(tx: Transaction) -> str:
        if busy := at_work(tx):
            raise Waiting(f"waits for {busy[0].name}, which it has spawned", held=True, until=tx.now + LOOK_AGAIN)
        return "\n\n".join(
            [*(_retold(tx, child) for child in tx.agents.all(id=tuple(awaited))), "Go on with your work."]
        )

    awaited = call.remember(f"{turn}/awaited", lambda tx: [child.id for child in at_work(tx)])
    return call.remember(f"{turn}/results", collect) if awaited else ""


def _retold(tx: Transaction, child: AgentRecord) -> str:
    if (run := tx.runs.get(child.run)).state == "completed":
        return f"{child.name} has finished. Its message, quoted:\n{quoted(child.message or '', _RESULT_CHARACTERS)}"
    return f"{child.name} has not finished. The reason, quoted:\n{quoted(run.reason)}"
