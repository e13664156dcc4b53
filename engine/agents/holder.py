"""Which profile has an agent's present work, and what a fresh session has to be told about it."""

from pydantic import BaseModel

from ...core.agents.context_fill import ContextUse
from ...journal import runs
from ...journal.db.transaction import Transaction
from ...journal.records.runs import RunRecord


class Holder(BaseModel):
    """Lasts for a run, or for an entry of the queue. A spawned agent keeps it from one run to the next."""

    entry: int | None = None
    """Of the queue."""
    successors: tuple[str, ...] = ()
    """They go in the place of the step's profile, after an escalation or an order."""
    why_succeeded: str = ""
    profile: str | None = None
    """The one that was last given a turn."""
    why: str = ""
    has_begun: bool = False
    """Work that no process has touched needs no account."""
    is_escalated: bool = False
    wants_fresh: bool = False
    orders: int = 0
    """How many of the run's orders by hand it has seen."""
    sessions: dict[str, tuple[str, ContextUse | None]] = {}
    """Of the profiles that have had this work, should it come back to them."""
    hand_over: str = ""
    """Why the next prompt has to come with an account. Empty once a session holds that."""
    start: str | None = None
    """The commit at which the work began."""
    after_message: int = 0
    """The messages up to this one were about earlier work."""
    said: str = ""
    """The final message of the latest turn that has ended well."""
    doing: str = ""
    """The end of the log of a turn that was cut short since."""


def holder_of(tx: Transaction, run: RunRecord, agent: str) -> Holder | None:
    memo = tx.memos.find(run=run.lineage, key=f"holder/{agent}")
    return Holder.model_validate(memo.value) if memo else None


def keep_holder(tx: Transaction, run: RunRecord, agent: str, holder: Holder) -> None:
    runs.note(tx, run.lineage, f"holder/{agent}", holder.model_dump(mode="json"))


def change_holder(tx: Transaction, run: RunRecord, agent: str, **changes: object) -> None:
    keep_holder(tx, run, agent, (holder_of(tx, run, agent) or Holder()).model_copy(update=changes))


def forget(tx: Transaction, run: RunRecord, agent: str) -> None:
    """Its next turn is in a fresh session, which neither now nor after a hand-over hears of the earlier ones."""
    tx.agents.update(agent, session=None, forks=False, context=None)
    tx.memos.delete(run=run.lineage, key=f"task/{agent}")
    if holder_of(tx, run, agent):
        change_holder(tx, run, agent, sessions={}, hand_over="", has_begun=False, said="", doing="")
